/* Turn one source file into a program, with the stack's compiler on the launch host. */
#include "provision/run/state.h"

#include "common/file.h"
#include "common/template.h"
#include "common/text.h"
#include "provision/across/kit.h"
#include "provision/broadcast/broadcast.h"

#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MAX_PROGRAM_BYTES (1U << 30)

static const struct language {
    const char *compiler;
    const char *extensions; /* each followed by a blank */
    bool has_modules;       /* which the compiler would leave in the working folder */
} languages[] = {
    {"mpicc", ".c ", false},
    {"mpicxx", ".cc .cpp .cxx .c++ .C ", false},
    {"mpif77", ".f .for .F ", true},
    {"mpif90", ".f90 .f95 .f03 .f08 .F90 .F95 .F03 .F08 ", true},
};

static const struct language *language_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    const struct language *found = NULL;
    char *word = beo_format("%s ", dot ? dot : ".");
    for (size_t i = 0; i < BEO_COUNT(languages); i++)
        if (strstr(languages[i].extensions, word))
            found = &languages[i];
    free(word);
    return found;
}

bool beo_is_source(const char *name)
{
    return language_of(name) != NULL;
}

struct build {
    struct beo_mpirun *run;
    const struct beo_list *flags;
    char *source;
    char *folder;
    char *program;
    char *kit;               /* libbeo-bridge, if the source uses it */
    struct beo_buffer built; /* the program, as it arrives from a node */
};

static void build_command(const struct build *build, const char *source, const char *folder,
                          const char *program, struct beo_list *argv)
{
    const struct beo_request *request = build->run->request;
    const struct language *language = language_of(source);
    beo_list_addf(argv, "%s/%s%s", build->run->stack->bin, language->compiler,
                  build->run->stack->suffix ? build->run->stack->suffix : "");
    beo_list_add(argv, "-O2");
    if (request->wish->threads_per_rank)
        beo_list_add(argv, "-fopenmp");
    if (language->has_modules)
        beo_list_addf(argv, "-J%s", folder);
    beo_list_add(argv, "-o");
    beo_list_add(argv, program);
    beo_list_addf(argv, "%s%s", strchr("-@", *source) ? "./" : "", source);
    if (build->kit)
        beo_bridge_kit_flags(request->launch_host ? basename(build->kit) : build->kit, argv);
    beo_list_extend(argv, build->flags);
    beo_list_add(argv, "-lm");
}

static int report(const struct build *build, struct beo_buffer *messages, int status,
                  struct beo_error *err)
{
    if (messages->length)
        beo_mpirun_note(build->run, "the compiler says:\n%s", beo_text_trim(messages->data));
    return status ? beo_fail(err, "%s does not compile", build->source) : 0;
}

static int build_here(struct build *build, struct beo_error *err)
{
    struct beo_list argv = {0};
    build_command(build, build->source, build->folder, build->program, &argv);
    struct beo_process compiler = {.argv = (const char *const *)argv.items};
    beo_mpirun_process(build->run, &compiler);
    int result = report(build, &compiler.errors, compiler.status, err);
    beo_process_free(&compiler);
    beo_list_free(&argv);
    return result;
}

/* The source, and whatever beside it looks like something to include. */
static int send_sources(const struct build *build, const char *folder, struct beo_error *err)
{
    struct beo_buffer pattern = {0};
    const char *name = strrchr(build->source, '/');
    for (const char *at = build->source; name && at <= name; at++)
        beo_buffer_printf(&pattern, "%s%c", *at == '/' ? "" : "\\", *at);
    beo_buffer_puts(&pattern, "*.{h,hh,hpp,hxx,inc,fi}");
    glob_t headers = {0};
    glob(pattern.data, GLOB_BRACE, NULL, &headers);
    struct beo_list sources = {0};
    beo_list_add(&sources, build->source);
    if (build->kit)
        beo_list_add(&sources, build->kit);
    for (size_t i = 0; i < headers.gl_pathc; i++)
        beo_list_add(&sources, headers.gl_pathv[i]);

    struct beo_broadcast_target target = {.session = build->run->request->launch_host};
    struct beo_broadcast job = {.sources = (const char *const *)sources.items,
                                .destination = folder,
                                .targets = &target,
                                .target_count = 1};
    int result = beo_broadcast_run(&job, err);
    if (result == 0 && !target.ok)
        result = beo_fail(err, "%s, the launch host: %s", beo_ssh_info(target.session)->name,
                          target.why.text);
    beo_list_free(&sources);
    globfree(&headers);
    beo_buffer_free(&pattern);
    return result;
}

static void on_built_output(struct beo_ssh_command *command, enum beo_ssh_stream stream,
                            const char *bytes, size_t length)
{
    struct build *build = command->context;
    if (build->built.length > MAX_PROGRAM_BYTES)
        beo_ssh_cancel(command);
    else if (stream == BEO_SSH_STDOUT)
        beo_buffer_add(&build->built, bytes, length);
}

static int build_there(struct build *build, struct beo_error *err)
{
    struct beo_ssh_session *session = build->run->request->launch_host;
    const char *slash = strrchr(build->source, '/');
    struct beo_list args = {0};
    beo_list_addf(&args, "%s.build/", build->run->folder);
    build_command(build, slash ? slash + 1 : build->source, ".", ".program", &args);
    char *script = beo_mpirun_script(build->run, beo_template("run/compile.sh"));
    struct beo_ssh_command command = {.script = script,
                                      .args = (const char *const *)args.items,
                                      .on_output = on_built_output,
                                      .context = build};
    int result = send_sources(build, args.items[0], err);
    if (result == 0) {
        beo_ssh_run_each(&session, 1, &command);
        if (command.outcome == BEO_SSH_OK || command.outcome == BEO_SSH_FAILED)
            result = report(build, &command.errors, command.status, err);
        else
            result = beo_fail(err, "%s: compile: %s", beo_ssh_info(session)->name, command.why);
    }
    if (result == 0)
        result =
            beo_file_replace(build->program, build->built.data, build->built.length, 0700, err);
    beo_ssh_command_free(&command);
    beo_buffer_free(&build->built);
    free(script);
    beo_list_free(&args);
    return result;
}

/* A missing examples/NAME stands for the example that beo carries. */
static int find_source(struct build *build, const char *typed, struct beo_error *err)
{
    build->source = beo_strdup(typed);
    if (access(typed, R_OK) == 0)
        return 0;
    for (const struct beo_template *file = beo_templates; file->name; file++)
        if (beo_text_starts(typed, "examples/") && strcmp(file->name, typed) == 0) {
            free(build->source);
            build->source = beo_format("%s/%s", build->folder, strchr(typed, '/') + 1);
            return beo_file_replace(build->source, file->text, strlen(file->text), 0600, err);
        }
    return beo_fail_errno(err, "%s", typed);
}

static int find_kit(struct build *build, struct beo_error *err)
{
    const struct beo_inventory *inventory = build->run->request->inventory;
    const struct beo_member *node =
        inventory->launch_host ? beo_inventory_node(inventory, inventory->launch_host) : NULL;
    struct utsname head;
    uname(&head);
    const struct beo_remote *remote = build->run->request->remote;
    const char *arch = remote ? remote->arch : head.machine;
    return beo_bridge_kit(build->source, node && node->arch ? node->arch : arch, &build->kit, err);
}

char *beo_mpirun_compile(struct beo_mpirun *run, const char *source, size_t index,
                         const struct beo_list *flags, struct beo_error *err)
{
    const char *name = strrchr(source, '/') ? strrchr(source, '/') + 1 : source;
    struct build build = {
        .run = run, .flags = flags, .folder = beo_format("%s/%zu", run->scratch, index)};
    build.program = beo_format("%s/%.*s", build.folder, (int)(strrchr(name, '.') - name), name);
    if (beo_file_make_folder(build.folder, 0700, err) < 0 || find_source(&build, source, err) < 0 ||
        find_kit(&build, err) < 0 ||
        (run->request->launch_host ? build_there : build_here)(&build, err) < 0)
        beo_replace(&build.program, NULL);
    free(build.kit);
    free(build.source);
    free(build.folder);
    return build.program;
}
