#include "common/buffer.h"
#include "provision/placement/hostfile.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

static void assert_written(const struct beo_hostfile *file, const char *dialect,
                           const char *expected)
{
    char *text = beo_hostfile_write(file, dialect, NULL);
    ASSERT_TEXT(text, expected);
    free(text);
}

static void writes_every_dialect(void)
{
    static const char *const expected[][3] = {
        {"openmpi", "a slots=2\nb slots=1\n", "a\nb\na\n"},
        {"rankfile", "rank 0=a slot=0\nrank 1=a slot=1\nrank 2=b slot=0\n",
         "rank 0=a slot=0\nrank 1=b slot=0\nrank 2=a slot=1\n"},
        {"mpich", "a:2\nb:1\n", "a:1\nb:1\na:1\n"},
        {"intel", "a:2\nb:1\n", "a:1\nb:1\na:1\n"},
        {"mvapich", "a:2\nb:1\n", "a:1\nb:1\na:1\n"},
        {"lam", "a cpu=2\nb cpu=1\n", "a\nb\na\n"},
        {"mpich1", "a\na\nb\n", "a\nb\na\n"},
        {"slurm", "a\na\nb\n", "a\nb\na\n"},
        {"pbs", "a\na\nb\n", "a\nb\na\n"},
        {"plain", "a\nb\n", "a\nb\n"},
    };
    uint32_t dealt[] = {0, 1, 0};
    struct beo_hostfile file = {0};
    beo_hostfile_add(&file, "a", 2);
    beo_hostfile_add(&file, "b", 1);
    for (size_t i = 0; i < BEO_COUNT(expected); i++) {
        ASSERT_TEXT(beo_dialects[i].name, expected[i][0]);
        file.order = dealt;
        assert_written(&file, expected[i][0], expected[i][2]);
        file.order = NULL;
        assert_written(&file, expected[i][0], expected[i][1]);
    }
    CU_ASSERT_PTR_NULL(beo_dialects[BEO_COUNT(expected)].name);
    beo_hostfile_free(&file);
}

static void pins_only_to_cores_that_exist(void)
{
    struct beo_hostfile file = {0};
    struct beo_host *host = beo_hostfile_add(&file, "a", 3);
    host->cores = 5;
    host->cores_per_rank = 2;
    assert_written(&file, "RankFile", "rank 0=a slot=0-1\nrank 1=a slot=2-3\nrank 2=a slot=0-1\n");
    beo_hostfile_free(&file);
}

static void refuses_to_write_what_breaks_launchers(void)
{
    struct beo_hostfile file = {0};
    struct beo_error err;
    CU_ASSERT_PTR_NULL(beo_hostfile_write(&file, "mpich", &err));
    ASSERT_CONTAINS(err.text, "no nodes");
    beo_hostfile_add(&file, "a", 0);
    CU_ASSERT_PTR_NULL(beo_hostfile_write(&file, "mpich", &err));
    ASSERT_CONTAINS(err.text, "a: no slots");
    CU_ASSERT_PTR_NULL(beo_hostfile_write(&file, "lsf", &err));
    ASSERT_CONTAINS(err.text, "openmpi, rankfile, mpich");
    beo_hostfile_free(&file);
}

/* "u@a:2 b:0", or the error. */
static char *read_back(const char *text)
{
    struct beo_hostfile file = {0};
    struct beo_buffer out = {0};
    struct beo_error err;
    bool valid = beo_hostfile_parse(text, "f", &file, &err) == 0;
    for (size_t i = 0; valid && i < file.names.count; i++) {
        const char *user = file.hosts[i].user;
        beo_buffer_printf(&out, "%s%s%s%s:%d", i ? " " : "", user ? user : "", user ? "@" : "",
                          file.names.items[i], file.hosts[i].slots);
    }
    beo_hostfile_free(&file);
    return valid ? beo_buffer_take(&out) : beo_strdup(err.text);
}

static void reads_files_as_people_save_them(void)
{
    static const char *const cases[][2] = {
        {"a\nb", "a:0 b:0"},
        {"# lab\r\n\r\n  a slots=4 max_slots=8 # fast\r\nb\tSLOTS = 2\r\n", "a:4 b:2"},
        {"a max-slots=3\nb slots=0\nc slots=1 username=u port=22", "a:3 u@c:1"},
        {"a:4 user=u binding=core\rb : 2\ra:1\r", "u@a:5 b:2"},
        {"a:4:mlx4_0:1\nb:mlx4_0\n", "a:4 b:0"},
        {"head schedule=no\na cpu=2 user=u\na cpu=2\n", "u@a:4"},
        {"rank 0=a slot=1:0-2,4\nrank 1 = b slot=0\nRank 2=a slot=1\n", "a:2 b:1"},
        {"a\na\nb\nb\nb\n", "a:2 b:3"},
        {"a*2,n[1-2, 4]\n", "a:2 n1:0 n2:0 n4:0"},
        {"group main ++shell ssh\nhost a ++cpus 4\n host b ++login u\n", "a:4 u@b:0"},
        {"4/u@a\nv@b\n", "u@a:4 v@b:0"},
        {"a np=4 bigmem fast\nb np=2 gpus=1\n", "a:4 b:2"},
        {"Host;Slots\n\"a\";4\nb;2\n;\n", "a:4 b:2"},
        {"hostname\na\nb\n", "a:0 b:0"},
        {"node,cores,room\na,4,attic\nb,2,cellar\nTotal,6\n", "a:4 b:2"},
        {"a 4\nb\t2\n", "a:4 b:2"},
        {"a b c\nd,e\n", "a:0 b:0 c:0 d:0 e:0"},
        {"a:2,b:3\nc slots=1 d slots=2", "a:2 b:3 c:1 d:2"},
        {"10.0.0.[1-2] slots=2\nn1.example.org\n", "10.0.0.1:2 10.0.0.2:2 n1.example.org:0"},
        {"host slots=2\ngroup slots=3\nrank slots=4\n", "host:2 group:3 rank:4"},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        char *found = read_back(cases[i][0]);
        ASSERT_TEXT(found, cases[i][1]);
        free(found);
    }
}

static void names_the_line_and_the_cause(void)
{
    static const char *const cases[][2] = {
        {"", "f: lists no hosts"},
        {"# a\nb slots=0\n", "f: lists no hosts"},
        {"a\nb slots=four\n", "f:2: slots: "},
        {"a:x\n", "f:1: slots: "},
        {"a:-1\n", "f:1: slots: "},
        {"a:\n", "f:1: slots: "},
        {"a 2.5\n", "f:1: slots: "},
        {"a slots=99999999999\n", "f:1: slots: "},
        {"a slats=4\n", "f:1: unknown setting 'slats'"},
        {"a:2 slots=4\n", "f:1: a has two counts"},
        {"slots=4\n", "f:1: expected a host name first"},
        {"4 a\n", "f:1: expected a host name first"},
        {"\n10.0.0.1 a\n", "f:2: '10.0.0.1 a' may be one node or two"},
        {"Lab machines\na slots=2\n", "f:1: these words may be a title"},
        {"Lab machines\na\nb\n", "f:1: these words may be a title"},
        {"fe80::1\n", "IPv6"},
        {"Lab\nhost,slots\na,1\n", "f:2: start the lines above"},
        {"a 4 broken\n", "f:1: 'broken' may be a host or a remark"},
        {"host,slots\na,many\n", "f:2: slots: "},
        {"-oProxyCommand\n", "f:1: "},
        {"a\n$(b)\n", "f:2: "},
        {"-oFoo@a\n", "f:1: '-oFoo' is not an account"},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        char *found = read_back(cases[i][0]);
        ASSERT_CONTAINS(found, cases[i][1]);
        free(found);
    }
}

static void reads_back_what_it_writes(void)
{
    for (int round = 0; round < 50; round++) {
        struct beo_hostfile file = {0};
        for (size_t hosts = 1 + unit_random(8); hosts; hosts--) {
            char name[32];
            snprintf(name, sizeof name, "n%zu.lab", unit_random(20));
            beo_hostfile_add(&file, name, 2 + (int)unit_random(5));
        }
        for (const struct beo_dialect *dialect = beo_dialects; dialect->name; dialect++) {
            struct beo_hostfile again = {0};
            char *text = beo_hostfile_write(&file, dialect->name, NULL);
            CU_ASSERT_EQUAL(beo_hostfile_parse(text, "f", &again, NULL), 0);
            CU_ASSERT_EQUAL_FATAL(again.names.count, file.names.count);
            for (size_t i = 0; i < file.names.count; i++) {
                ASSERT_TEXT(again.names.items[i], file.names.items[i]);
                CU_ASSERT_EQUAL(again.hosts[i].slots,
                                dialect->form == BEO_LINE_NAME_ONCE ? 0 : file.hosts[i].slots);
            }
            beo_hostfile_free(&again);
            free(text);
        }
        beo_hostfile_free(&file);
    }
}

static void any_text_gives_hosts_or_an_error(void)
{
    static const char *const pieces[] = {"a",     "4", " ", "\n", ":",  "=", "rank ",
                                         "host ", "@", "/", "*",  "[",  "]", "-",
                                         "slots", "#", ",", "\"", "\r", "."};
    for (int round = 0; round < 5000; round++) {
        struct beo_buffer text = {0};
        struct beo_hostfile file = {0};
        struct beo_error err;
        for (size_t length = unit_random(10); length; length--)
            beo_buffer_puts(&text, pieces[unit_random(BEO_COUNT(pieces))]);
        if (beo_hostfile_parse(beo_buffer_text(&text), "f", &file, &err) < 0)
            ASSERT_CONTAINS(err.text, "f:");
        else
            CU_ASSERT(file.names.count > 0 && !strpbrk(file.names.items[0], " :=@/*[]#,\""));
        beo_hostfile_free(&file);
        beo_buffer_free(&text);
    }
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(writes_every_dialect),
    UNIT_TEST(pins_only_to_cores_that_exist),
    UNIT_TEST(refuses_to_write_what_breaks_launchers),
    UNIT_TEST(reads_files_as_people_save_them),
    UNIT_TEST(names_the_line_and_the_cause),
    UNIT_TEST(reads_back_what_it_writes),
    UNIT_TEST(any_text_gives_hosts_or_an_error),
    {0},
};
