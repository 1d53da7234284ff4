#include "common/loaded_object.h"

#include <dlfcn.h>
#include <stddef.h>
#include <unistd.h>

#include "tests/unit.h"

pid_t importer_parent(void);

static struct loaded_object importer(void)
{
    struct loaded_object object;
    assert_true(loaded_object_find("libold_importer", &object));
    return object;
}

static pid_t made_up_parent(void)
{
    return -7;
}

UNIT_TEST(only_the_one_objects_calls_are_redirected)
{
    struct loaded_object object = importer();
    assert_true(
        loaded_object_redirect(&object, (struct redirection[]){{"getppid", made_up_parent}, {0}}));
    assert_int_equal(importer_parent(), -7);
    assert_int_equal(importer_parent(), -7);
    assert_true(getppid() >= 0);
}

UNIT_TEST(an_import_resolves_to_the_version_that_the_object_asks_for)
{
    struct loaded_object object = importer();
    void *found = loaded_object_resolve(&object, "memcpy");
    assert_non_null(found);
    assert_ptr_equal(found, dlvsym(RTLD_DEFAULT, "memcpy", OLDEST_GLIBC));
    assert_ptr_not_equal(found, dlvsym(RTLD_DEFAULT, "memcpy", "GLIBC_2.14"));
    assert_null(loaded_object_resolve(&object, "memmove"));
}

/* An object of one segment, as it lies in memory. */
struct image {
    Elf64_Phdr segments[2];
    Elf64_Dyn dynamic[3];
    char names[16];
};

static void expect_soname(Elf64_Addr linked_at, bool is_relocated)
{
    struct image image = {.names = "\0linux-vdso.so"};
    Elf64_Addr base = is_relocated ? (Elf64_Addr)&image : linked_at;
    image.segments[0] =
        (Elf64_Phdr){.p_type = PT_LOAD, .p_vaddr = linked_at, .p_memsz = sizeof image};
    image.segments[1] =
        (Elf64_Phdr){.p_type = PT_DYNAMIC, .p_vaddr = linked_at + offsetof(struct image, dynamic)};
    image.dynamic[0] = (Elf64_Dyn){DT_STRTAB, {.d_ptr = base + offsetof(struct image, names)}};
    image.dynamic[1] = (Elf64_Dyn){DT_SONAME, {.d_val = 1}};
    struct loaded_object object = {
        .bias = (Elf64_Addr)&image - linked_at, .segments = image.segments, .segment_count = 2};
    assert_ptr_equal(loaded_object_soname(&object), image.names + 1);
}

UNIT_TEST(tables_are_found_wherever_the_object_was_linked)
{
    const Elf64_Addr gvisor_vdso = 0xffffffffff700000, just_above_us = 1ull << 48;
    const Elf64_Addr places[] = {0, 0x400000, just_above_us, gvisor_vdso};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        expect_soname(places[i], false);
        expect_soname(places[i], true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_one_objects_calls_are_redirected),
        cmocka_unit_test(an_import_resolves_to_the_version_that_the_object_asks_for),
        cmocka_unit_test(tables_are_found_wherever_the_object_was_linked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
