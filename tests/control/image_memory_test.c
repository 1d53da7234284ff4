/* Random images lose pages, and what stays and what goes must add up to what was there. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "control/criu/image.h"
#include "control/criu/image_memory.h"
#include "control/files/scratch.h"
#include "tests/unit.h"

#define PID 7
#define PAGES 96
#define FIRST_PAGE 16
#define PRIVATE_MARKS (1 | 1 << 9)
#define PRESENT 4

/* One process. Each page in its image begins with its own number. */
struct scene {
    char *folder;
    bool is_dumped[PAGES], may_go[PAGES];
};

static uint64_t address_of(size_t page)
{
    return (FIRST_PAGE + page) * host_page_size();
}

static void write_messages(const char *folder, const char *name, GPtrArray *messages)
{
    assert_true(image_write(&(struct image){{0x54564319, 1}, messages, NULL}, folder, name, NULL));
}

static void write_message(const char *folder, const char *name, void *message)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, message);
    write_messages(folder, name, one);
}

static void write_mappings(struct scene *scene, uint64_t *seed)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    for (size_t page = 0, count; page < PAGES; page += count) {
        count = 1 + random_below(seed, MIN(20, PAGES - page));
        size_t oddity = random_below(seed, 8);
        Image__Mapping mapping = IMAGE__MAPPING__INIT;
        mapping.has_start = mapping.has_end = mapping.has_protection = true;
        mapping.has_flags = mapping.has_marks = true;
        mapping.start = address_of(page);
        mapping.end = address_of(page + count);
        mapping.protection = oddity == 0 ? PROT_READ : PROT_READ | PROT_WRITE;
        mapping.flags = oddity == 1 ? MAP_GROWSDOWN : 0;
        mapping.marks = oddity == 2 ? 1 | 1 << 6 : PRIVATE_MARKS;
        memset(scene->may_go + page, oddity > 2, count);
        g_ptr_array_add(all, g_memdup2(&mapping, sizeof mapping));
    }
    Image__AddressSpace space = IMAGE__ADDRESS_SPACE__INIT;
    space.n_mappings = all->len;
    space.mappings = (void *)all->pdata;
    write_message(scene->folder, "mm-7.img", &space);
}

static void write_thread(struct scene *scene, uint64_t *seed)
{
    size_t page = random_below(seed, PAGES - 1);
    bool straddles = random_below(seed, 2);
    Image__Rseq rseq = IMAGE__RSEQ__INIT;
    rseq.has_address = rseq.has_size = true;
    rseq.size = 64;
    rseq.address = address_of(page + 1) - (straddles ? 32 : 64);
    scene->may_go[page] = scene->may_go[page + straddles] = false;
    Image__Thread thread = IMAGE__THREAD__INIT;
    thread.rseq = &rseq;
    Image__Core core = IMAGE__CORE__INIT;
    core.thread = &thread;
    write_message(scene->folder, "core-7.img", &core);

    Image__Process process = IMAGE__PROCESS__INIT;
    process.has_pid = true;
    process.pid = PID;
    process.n_threads = 1;
    process.threads = &process.pid;
    write_message(scene->folder, "pstree.img", &process);
}

static void write_pages(struct scene *scene, uint64_t *seed)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(scene->folder, "pages-1.img", NULL);
    int fd = creat(path, 0600);
    Image__PagemapHead head = IMAGE__PAGEMAP_HEAD__INIT;
    head.pages_id = 1;
    g_ptr_array_add(runs, g_memdup2(&head, sizeof head));
    bool is_of_4_1 = random_below(seed, 2);
    size_t written = 0;
    for (size_t page = 0, count; page < PAGES; page += count + random_below(seed, 3)) {
        count = 1 + random_below(seed, MIN(30, PAGES - page));
        Image__PageRun run = IMAGE__PAGE_RUN__INIT;
        run.address = address_of(page);
        run.has_marks = true;
        run.marks = PRESENT;
        run.has_count = !is_of_4_1;
        run.count = count;
        run.short_count = is_of_4_1 ? count : 0;
        g_ptr_array_add(runs, g_memdup2(&run, sizeof run));
        for (size_t each = page; each < page + count; each++) {
            scene->is_dumped[each] = true;
            assert_int_equal(pwrite(fd, &each, sizeof each, written++ * host_page_size()),
                             sizeof each);
        }
    }
    assert_int_equal(ftruncate(fd, written * host_page_size()), 0);
    close(fd);
    write_messages(scene->folder, "pagemap-7.img", runs);
}

static struct scene make_scene(uint64_t *seed)
{
    struct scene scene = {.folder = scratch_create(SIZE_MAX, NULL)};
    write_mappings(&scene, seed);
    write_thread(&scene, seed);
    write_pages(&scene, seed);
    return scene;
}

/* Crosses off the pages of a run, each of which must be there once, and on the right side. */
static void account_for(struct scene *scene, struct page_run run, bool has_gone)
{
    for (uint64_t at = 0; at < run.length; at += host_page_size()) {
        size_t page = (run.address + at) / host_page_size() - FIRST_PAGE, found;
        assert_int_equal(pread(run.source, &found, sizeof found, run.source_offset + at),
                         sizeof found);
        assert_int_equal(found, page);
        assert_true(scene->is_dumped[page]);
        assert_int_equal(scene->may_go[page], has_gone);
        scene->is_dumped[page] = false;
    }
}

static void account_for_image(struct scene *scene)
{
    g_autoptr(Image) pagemap =
        image_read(scene->folder, "pagemap-7.img", &image__pagemap_head__descriptor,
                   &image__page_run__descriptor);
    g_autofree char *path = g_build_filename(scene->folder, "pages-1.img", NULL);
    struct page_run kept = {.source = open(path, O_RDONLY)};
    for (guint i = 1; i < pagemap->entries->len; i++) {
        const Image__PageRun *run = pagemap->entries->pdata[i];
        kept.address = run->address;
        kept.length = (run->has_count ? run->count : run->short_count) * host_page_size();
        account_for(scene, kept, false);
        kept.source_offset += kept.length;
    }
    assert_int_equal(lseek(kept.source, 0, SEEK_END), kept.source_offset);
    close(kept.source);
}

static void end_scene(struct scene *scene, struct taken_pages *taken)
{
    taken_pages_clear(taken);
    scratch_remove(scene->folder);
    g_free(scene->folder);
}

UNIT_TEST(every_page_stays_or_goes_and_only_writable_ones_go)
{
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        struct scene scene = make_scene(&seed);
        struct taken_pages taken;
        assert_true(image_take_pages(scene.folder, &taken, NULL));
        for (guint i = 0; i < taken.runs->len; i++)
            account_for(&scene, g_array_index(taken.runs, struct page_run, i), true);
        account_for_image(&scene);
        assert_null(memchr(scene.is_dumped, true, PAGES));
        end_scene(&scene, &taken);
    }
}

static void damage(const char *folder, uint64_t *seed)
{
    static const char *const names[] = {"pagemap-7.img", "mm-7.img", "core-7.img", "pstree.img"};
    g_autofree char *path = g_build_filename(folder, names[random_below(seed, 4)], NULL);
    int fd = open(path, O_WRONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    for (size_t count = 1 + random_below(seed, 3); count-- > 0;) {
        uint8_t byte = random_next(seed);
        assert_int_equal(pwrite(fd, &byte, 1, random_below(seed, size)), 1);
    }
    if (random_below(seed, 8) == 0)
        assert_int_equal(ftruncate(fd, random_below(seed, size)), 0);
    close(fd);
}

static uint64_t size_of_pages(const struct scene *scene)
{
    g_autofree char *path = g_build_filename(scene->folder, "pages-1.img", NULL);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

/* CKSCOPE_FUZZ_ROUNDS makes a longer run of it. */
UNIT_TEST(a_damaged_image_never_loses_a_page)
{
    uint64_t rounds = g_ascii_strtoull(g_getenv("CKSCOPE_FUZZ_ROUNDS") ?: "300", NULL, 10);
    for (uint64_t round = 0, seed = 2; round < rounds; round++) {
        struct scene scene = make_scene(&seed);
        damage(scene.folder, &seed);
        uint64_t before = size_of_pages(&scene), gone = 0;
        struct taken_pages taken;
        assert_true(image_take_pages(scene.folder, &taken, NULL));
        for (guint i = 0; i < taken.runs->len; i++)
            gone += g_array_index(taken.runs, struct page_run, i).length;
        assert_int_equal(size_of_pages(&scene) + gone, before);
        end_scene(&scene, &taken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_page_stays_or_goes_and_only_writable_ones_go),
        cmocka_unit_test(a_damaged_image_never_loses_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
