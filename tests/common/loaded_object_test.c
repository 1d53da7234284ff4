#include "common/loaded_object.h"

#include <dlfcn.h>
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_one_objects_calls_are_redirected),
        cmocka_unit_test(an_import_resolves_to_the_version_that_the_object_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
