/* secrets.c - each question is put once, whichever session needs it first, and all share the
 * answer. Answers stay in memory. */
#include "provision/ssh/internal.h"
#include "provision/ssh/question.h"

#define PASSPHRASE_TRIES 3

/* Takes over prompt. */
static struct beo_ssh_question *find_question(struct beo_ssh *ssh, char *prompt)
{
    void **slot = beo_ssh_map_slot(&ssh->questions, prompt);
    if (*slot) {
        free(prompt);
        return *slot;
    }
    struct beo_ssh_question *question = *slot = beo_alloc(1, sizeof *question);
    question->prompt = prompt;
    return question;
}

/* A jump host has a password of its own, so that the nodes never see it, nor it theirs. */
struct beo_ssh_question *beo_ssh_password(struct beo_ssh_session *session, bool for_sudo)
{
    struct beo_ssh *ssh = session->ssh;
    const struct beo_ssh_info *info = &session->info;
    if (session->jump)
        return find_question(ssh, beo_format("%s@%s's password: ", info->user, session->server));
    struct beo_ssh_question *question = find_question(
        ssh,
        beo_format("%s password for %s on the nodes: ", for_sudo ? "sudo" : "SSH", info->user));
    if (ssh->given_password && !for_sudo && !question->answer) {
        question->answer = beo_strdup(ssh->given_password);
        question->state = QUESTION_SETTLED;
    }
    return question;
}

struct beo_ssh_question *beo_ssh_passphrase(struct beo_ssh *ssh, struct beo_ssh_key_file *file)
{
    struct beo_ssh_question *question =
        find_question(ssh, beo_format("Enter passphrase for key %s: ", file->path));
    question->key = &file->key;
    return question;
}

bool beo_ssh_want(struct beo_ssh_session *session, struct beo_ssh_question *question)
{
    if (question->state == QUESTION_UNASKED && !session->batch && beo_asker_available(true)) {
        question->state = QUESTION_WANTED;
        session->ssh->wanted_questions++;
    }
    return question->state == QUESTION_WANTED;
}

static void settle(struct beo_ssh *ssh, struct beo_ssh_question *question, const char *answer)
{
    if (!question->key)
        question->answer = beo_strdup(answer);
    else if (answer && !beo_key_unlock(question->key, answer) &&
             ++question->tries < PASSPHRASE_TRIES)
        return;
    question->state = QUESTION_SETTLED;
    ssh->wanted_questions--;
}

static void on_answer(void *context, const char *answer)
{
    struct beo_ssh *ssh = context;
    ssh->asker = NULL;
    beo_ssh_release_interrupts(ssh);
    if (ssh->asking)
        settle(ssh, ssh->asking, answer);
    else
        beo_ssh_newcomers_answered(ssh, answer);
    beo_ssh_wake_all(&ssh->parked);
    beo_ssh_wake_all(&ssh->open);
    beo_ssh_wake(ssh->sessions[0]); /* so that the queue moves even if nobody waited */
}

static void ask(struct beo_ssh *ssh, struct beo_ssh_question *question, char *prompt)
{
    ssh->asking = question;
    beo_ssh_catch_interrupts(ssh); /* to put the terminal right */
    ssh->asker =
        beo_asker_start(ssh->loop, &ssh->options.account, prompt, question != NULL, on_answer, ssh);
    free(prompt);
}

/* One question covers all new hosts, so it waits until no more can turn up. */
static bool all_newcomers_met(const struct beo_ssh *ssh)
{
    if (ssh->newcomer_count == 0 || !TAILQ_EMPTY(&ssh->awake))
        return false;
    for (const struct beo_ssh_session *each = TAILQ_FIRST(&ssh->logging_in); each;
         each = TAILQ_NEXT(each, in_list))
        if (each->stage != STAGE_WAITING)
            return false;
    return TAILQ_EMPTY(&ssh->queued) || !TAILQ_EMPTY(&ssh->logging_in);
}

void beo_ssh_ask_next(struct beo_ssh *ssh)
{
    if (ssh->asker)
        return;
    for (size_t i = 0; i < ssh->questions.count && ssh->wanted_questions > 0; i++) {
        struct beo_ssh_question *question = ssh->questions.values[i];
        if (question->state == QUESTION_WANTED) {
            ask(ssh, question,
                beo_format("%s%s", question->tries ? "That did not unlock it. " : "",
                           question->prompt));
            return;
        }
    }
    if (TAILQ_EMPTY(&ssh->parked))
        ssh->newcomer_count = 0;
    if (all_newcomers_met(ssh))
        ask(ssh, NULL, beo_ssh_newcomers_prompt(ssh));
}

void beo_ssh_stop_asking(struct beo_ssh *ssh)
{
    if (ssh->asker)
        beo_ssh_release_interrupts(ssh);
    beo_asker_cancel(ssh->asker);
    ssh->asker = NULL;
    ssh->newcomer_count = ssh->wanted_questions = 0;
    for (size_t i = 0; i < ssh->questions.count; i++) {
        struct beo_ssh_question *question = ssh->questions.values[i];
        if (question->state == QUESTION_WANTED)
            question->state = QUESTION_UNASKED;
    }
}

bool beo_ssh_asking(const struct beo_ssh *ssh)
{
    return ssh->asker != NULL;
}
