/* The parts of a copy that need no node. */
#include "provision/broadcast/cksum.h"
#include "provision/broadcast/destination.h"
#include "provision/broadcast/plan.h"
#include "provision/broadcast/records.h"
#include "tests/unit/unit.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void list(struct beo_manifest *manifest, const char *first, const char *second)
{
    struct beo_error err;
    CU_ASSERT_FATAL(beo_manifest_list(manifest, (const char *[]){first, second, NULL}, &err) == 0);
}

static void checksums_match_cksum(void)
{
    CU_ASSERT_EQUAL(beo_cksum_finish(0, 0), 4294967295U);
    const char *text = "The quick brown fox jumps over the lazy dog";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        uint32_t sum = beo_cksum_add(beo_cksum_add(0, text, cut), text + cut, strlen(text) - cut);
        CU_ASSERT_EQUAL(beo_cksum_finish(sum, strlen(text)), 2074844392U);
    }
}

static void records_keep_any_name(void)
{
    static const char *const pieces[] = {"a", "\n", " ", "\\", ".", "/x", "1 2 ", "\xff", "n"};
    for (int round = 0; round < 2000; round++) {
        struct beo_list names = {0};
        struct beo_buffer text = {0}, name = {0};
        for (size_t i = 1 + unit_random(4); i > 0; i--) {
            beo_buffer_puts(&name, "f");
            for (size_t j = unit_random(6); j > 0; j--)
                beo_buffer_puts(&name, pieces[unit_random(BEO_COUNT(pieces))]);
            beo_buffer_printf(&text, "12 34 " BEO_RECORD_MARK "%s\n", name.data);
            beo_list_add_owned(&names, beo_buffer_take(&name));
        }
        char *cursor = text.data;
        struct beo_record record;
        for (size_t i = 0; i < names.count; i++) {
            CU_ASSERT_FATAL(beo_record_next(&cursor, &record));
            ASSERT_TEXT(record.fields, "12 34 ");
            ASSERT_TEXT(record.name, names.items[i]);
        }
        CU_ASSERT_FALSE(beo_record_next(&cursor, &record));
        beo_list_free(&names);
        beo_buffer_free(&text);
    }
}

static void records_undo_gnu_escapes(void)
{
    char text[] = "\\ab  .//x\\ny\\\\z\ncd  .//cut short", *cursor = text;
    struct beo_record record;
    CU_ASSERT_FATAL(beo_record_next(&cursor, &record));
    ASSERT_TEXT(record.fields, "ab  ");
    ASSERT_TEXT(record.name, "x\ny\\z");
    CU_ASSERT_FALSE(beo_record_next(&cursor, &record));
}

static void destinations_follow_cp(void)
{
    static const char *const cases[][5] = {
        /* source, destination, folder, parent, name */
        {"file", "/tmp", "/tmp", "/", "tmp"},
        {"file", "/tmp/", "/tmp/", "", ""},
        {"file", "-x", "./-x", "./", "-x"},
        {"file", "~", ".", "", ""},
        {"file", "~/a/b", "./a/b", "./a/", "b"},
        {"file", "a/..", "./a/..", "", ""},
        {"app/", "/opt/new", "/opt/new", "/opt/", "new"},
        {"app", "/opt/app", "/opt/", "", ""},
        {"app", "/opt/app/", "/opt/app/", "", ""},
        {"app/.", "/opt/new", "/opt/new", "", ""},
    };
    unit_write("file", "");
    unit_write("app/file", "");
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        struct beo_manifest manifest = {0};
        struct beo_destination destination;
        list(&manifest, cases[i][0], NULL);
        beo_destination_parse(&destination, cases[i][1], &manifest);
        ASSERT_TEXT(destination.folder, cases[i][2]);
        ASSERT_TEXT(destination.parent ? destination.parent : "", cases[i][3]);
        ASSERT_TEXT(destination.name ? destination.name : "", cases[i][4]);
        beo_destination_free(&destination);
        beo_manifest_free(&manifest);
    }
}

static void bad_sources_are_named(void)
{
    static const char *const cases[][3] = {
        {"absent", NULL, "absent: No such file"},
        {"a/same", "b/same", "a/same and b/same would land under the same name"},
        {"/dev/null", NULL, "not a file or a folder"},
        {"dangling", NULL, "dangling: a link to nothing"},
    };
    unit_write("a/same", "");
    unit_write("b/same", "");
    CU_ASSERT(symlink("nowhere", "dangling") == 0);
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        struct beo_manifest manifest = {0};
        struct beo_error err = {""};
        CU_ASSERT(beo_manifest_list(&manifest, (const char *[]){cases[i][0], cases[i][1], NULL},
                                    &err) < 0);
        ASSERT_CONTAINS(err.text, cases[i][2]);
        beo_manifest_free(&manifest);
    }
}

static void a_source_that_changes_is_refused(void)
{
    struct beo_manifest manifest = {0};
    struct beo_error err = {""};
    char bytes[3];
    unit_write("log", "one");
    list(&manifest, "log", NULL);
    unit_write("log", "one two");
    CU_ASSERT(beo_entry_read(&manifest.entries[0], 0, bytes, sizeof bytes, &err) < 0);
    ASSERT_CONTAINS(err.text, "log changed on the head");
    beo_manifest_free(&manifest);
}

/* Reads the blocks backwards, as a node that takes over might. */
static char *read_parcel(const struct beo_parcel *parcel)
{
    size_t blocks = (size_t)parcel->size / BEO_PARCEL_BLOCK + 1;
    char *bytes = beo_alloc(blocks, BEO_PARCEL_BLOCK);
    while (blocks-- > 0)
        memcpy(bytes + blocks * BEO_PARCEL_BLOCK,
               beo_parcel_read(parcel, blocks * BEO_PARCEL_BLOCK, NULL), BEO_PARCEL_BLOCK);
    return bytes;
}

static void a_parcel_is_a_sound_archive(void)
{
    enum {
        FILES = 60,
        LONGEST = 40000
    };
    static char content[LONGEST + 1], back[LONGEST + 1];
    for (int i = 0; i < FILES; i++) {
        char *path = beo_format("tree/%0*d", 1 + (int)unit_random(200), i);
        size_t size = unit_random(2) ? unit_random(LONGEST) : 512 * unit_random(3);
        memset(content, 'A' + (int)(size % 26), size);
        content[size] = '\0';
        unit_write(path, content);
        free(path);
    }
    struct beo_manifest manifest = {0};
    list(&manifest, "tree", NULL);
    beo_place places[FILES + 1] = {0};
    memset(places + 1, 2, FILES);
    struct beo_parcels *parcels = beo_parcels_create(&manifest);
    const struct beo_layout layout = {"new", "stage"};
    const struct beo_parcel *parcel = beo_parcels_get(parcels, &layout, places);
    CU_ASSERT_PTR_EQUAL(parcel, beo_parcels_get(parcels, &layout, places));
    CU_ASSERT_EQUAL(parcel->content, manifest.bytes);

    char *bytes = read_parcel(parcel);
    struct archive *reader = archive_read_new();
    struct archive_entry *item;
    archive_read_support_format_tar(reader);
    archive_read_open_memory(reader, bytes, (size_t)parcel->size);
    for (size_t i = 1; i <= FILES; i++) {
        size_t size = (size_t)manifest.entries[i].size;
        char *name = beo_format("new/stage/%s", manifest.entries[i].name + strlen("tree/"));
        CU_ASSERT_FATAL(archive_read_next_header(reader, &item) == ARCHIVE_OK);
        ASSERT_TEXT(archive_entry_pathname(item), name);
        CU_ASSERT_EQUAL((size_t)archive_read_data(reader, back, sizeof back), size);
        memset(content, 'A' + (int)(size % 26), size);
        CU_ASSERT(memcmp(back, content, size) == 0);
        free(name);
    }
    CU_ASSERT_EQUAL(archive_read_next_header(reader, &item), ARCHIVE_EOF);
    archive_read_free(reader);
    free(bytes);
    beo_parcels_destroy(parcels);
    beo_manifest_free(&manifest);
}

static void a_file_past_eight_gigabytes_keeps_its_size_and_offsets(void)
{
    const off_t size = (off_t)9 << 30;
    struct beo_manifest manifest = {0};
    int fd = creat("huge", 0600);
    CU_ASSERT_FATAL(pwrite(fd, "end", 3, size - 3) == 3);
    close(fd);
    list(&manifest, "huge", NULL);
    struct beo_parcels *parcels = beo_parcels_create(&manifest);
    const struct beo_parcel *parcel =
        beo_parcels_get(parcels, &(struct beo_layout){NULL, "S"}, (beo_place[]){1});
    ASSERT_TEXT(beo_parcel_read(parcel, 512 + (uint64_t)size - 3, NULL), "end");

    struct archive *reader = archive_read_new();
    struct archive_entry *item;
    archive_read_support_format_tar(reader);
    archive_read_open_memory(reader, beo_parcel_read(parcel, 0, NULL), BEO_PARCEL_BLOCK);
    CU_ASSERT(archive_read_next_header(reader, &item) == ARCHIVE_OK &&
              archive_entry_size(item) == size);
    archive_read_free(reader);
    beo_parcels_destroy(parcels);
    beo_manifest_free(&manifest);
}

static void a_file_waits_in_the_innermost_folder_that_exists(void)
{
    struct beo_manifest manifest = {0};
    struct beo_buffer request = {0};
    char status[] = "41ed 4096 1 0 0 7 .//t\n";
    unit_write("t/new/file", "text");
    list(&manifest, "t", NULL);
    struct beo_copy_plan plan = {.manifest = &manifest, .layout.stage = "S"};
    beo_copy_plan_ask_status(&plan, false, &request);
    CU_ASSERT(beo_copy_plan_take_status(&plan, status, NULL) == 0);
    beo_copy_plan_decide(&plan);
    beo_copy_plan_ask_checksums(&plan, &request);
    beo_copy_plan_ask_landing(&plan, &request);
    ASSERT_TEXT(request.data, "look .//t; check .//t/S/new/file; land .//t/ .//t/S/new; ");
    beo_buffer_free(&request);
    beo_copy_plan_free(&plan);
    beo_manifest_free(&manifest);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(checksums_match_cksum),
    UNIT_TEST(records_keep_any_name),
    UNIT_TEST(records_undo_gnu_escapes),
    UNIT_TEST(destinations_follow_cp),
    UNIT_TEST(bad_sources_are_named),
    UNIT_TEST(a_source_that_changes_is_refused),
    UNIT_TEST(a_parcel_is_a_sound_archive),
    UNIT_TEST(a_file_past_eight_gigabytes_keeps_its_size_and_offsets),
    UNIT_TEST(a_file_waits_in_the_innermost_folder_that_exists),
    {0},
};
