/*
 * libunwind's local unwinder walks the loader's list under its lock, which a frozen thread may
 * hold. So we use its remote one on our own thread, and tell it ourselves where things are.
 */
#include "preload/unwind/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/loaded_object.h"
#include "common/memory.h"
#include "common/units.h"
#include "preload/unwind/object.h"

#define FRAMES_MAX 40
#define KNOWN_PAGES 32

/* Exported for libunwind's own remote helpers, and used by perf, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *procedure, int need_unwind_info, void *context);

/* In the encoding that every linker uses: a relative pointer, a count, and sorted 32-bit pairs. */
struct eh_frame_hdr {
    unsigned char version_and_encodings[4];
    int32_t eh_frame;
    uint32_t count;
};
static const unsigned char usual_encodings[4] = {1, 0x1b, 0x03, 0x3b};

struct walk {
    unw_context_t registers;
    uintptr_t readable_pages[KNOWN_PAGES];
};

static unw_addr_space_t address_space;

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure,
                          int need_unwind_info, void *context)
{
    struct code_object object;
    struct eh_frame_hdr header;
    if (!code_object_at(ip, &object) || !memory_read(&header, object.eh_frame_hdr, sizeof header) ||
        memcmp(header.version_and_encodings, usual_encodings, sizeof usual_encodings) != 0)
        return -UNW_ENOINFO;

    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti.segbase = (uintptr_t)object.eh_frame_hdr,
        .u.rti.table_data = (uintptr_t)object.eh_frame_hdr + sizeof header,
        .u.rti.table_len = header.count * (2 * sizeof(int32_t)) / sizeof(unw_word_t),
    };
    return search_unwind_table(space, ip, &table, procedure, need_unwind_info, context);
}

static bool is_readable(struct walk *walk, uintptr_t address)
{
    uintptr_t page = address - address % SMALL_PAGE;
    uintptr_t *known = &walk->readable_pages[page / SMALL_PAGE % KNOWN_PAGES];
    if (*known != page && memory_is_readable((void *)page, 1))
        *known = page;
    return page && *known == page;
}

__attribute__((no_sanitize("address", "alignment"))) static int
read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *context)
{
    (void)space;
    if (write || !is_readable(context, address) ||
        !is_readable(context, address + sizeof *value - 1))
        return -UNW_EINVAL;
    *value = *(const unw_word_t *)address;
    return 0;
}

#ifdef __aarch64__

#define LAST_REGISTER UNW_AARCH64_PC

static unw_word_t saved_register(const unw_context_t *registers, unw_regnum_t number)
{
    return number == UNW_AARCH64_PC   ? registers->uc_mcontext.pc
           : number == UNW_AARCH64_SP ? registers->uc_mcontext.sp
                                      : registers->uc_mcontext.regs[number];
}

#else

#define LAST_REGISTER UNW_X86_64_RIP

static unw_word_t saved_register(const unw_context_t *registers, unw_regnum_t number)
{
    static const int slots[] = {
        [UNW_X86_64_RAX] = REG_RAX, [UNW_X86_64_RDX] = REG_RDX, [UNW_X86_64_RCX] = REG_RCX,
        [UNW_X86_64_RBX] = REG_RBX, [UNW_X86_64_RSI] = REG_RSI, [UNW_X86_64_RDI] = REG_RDI,
        [UNW_X86_64_RBP] = REG_RBP, [UNW_X86_64_RSP] = REG_RSP, [UNW_X86_64_R8] = REG_R8,
        [UNW_X86_64_R9] = REG_R9,   [UNW_X86_64_R10] = REG_R10, [UNW_X86_64_R11] = REG_R11,
        [UNW_X86_64_R12] = REG_R12, [UNW_X86_64_R13] = REG_R13, [UNW_X86_64_R14] = REG_R14,
        [UNW_X86_64_R15] = REG_R15, [UNW_X86_64_RIP] = REG_RIP,
    };
    return registers->uc_mcontext.gregs[slots[number]];
}

#endif

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *context)
{
    (void)space;
    if (write || number < 0 || number > LAST_REGISTER)
        return -UNW_EBADREG;
    *value = saved_register(&((struct walk *)context)->registers, number);
    return 0;
}

static int no_generated_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static void nothing_to_release(unw_addr_space_t space, unw_proc_info_t *procedure, void *context)
{
    (void)space, (void)procedure, (void)context;
}

static int refuse_pipe(int fds[2], int flags)
{
    (void)fds, (void)flags;
    errno = EMFILE;
    return -1;
}

/* libunwind would open a pipe that only its local unwinder uses, and never close it. */
__attribute__((constructor)) static void start_libunwind(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = nothing_to_release,
        .get_dyn_info_list_addr = no_generated_code,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    struct loaded_object libunwind;
    if (!loaded_object_find("libunwind-", &libunwind))
        return;
    loaded_object_redirect(&libunwind, (struct redirection[]){{"pipe2", refuse_pipe}, {0}});
    address_space = unw_create_addr_space(&accessors, 0);
    if (address_space)
        unw_set_caching_policy(address_space, UNW_CACHE_NONE);
    loaded_object_redirect(&libunwind, (struct redirection[]){{"pipe2", pipe2}, {0}});
}

static void walk_frames(unw_cursor_t *cursor, frame_visitor *visit, void *context)
{
    struct code_object visitor, object;
    if (!code_object_at((uintptr_t)visit, &visitor))
        return;
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    uintptr_t identified = 0; /* the start of the object whose build id that is */
    for (int i = 0; i < FRAMES_MAX && unw_step(cursor) > 0; i++) {
        unw_word_t ip;
        if (unw_get_reg(cursor, UNW_REG_IP, &ip) != 0 || !code_object_at(ip, &object))
            return;
        if (object.start == visitor.start)
            continue;
        if (object.start != identified)
            code_object_build_id(&object, build_id);
        identified = object.start;
        visit(&(struct unwound_frame){object.path, build_id, ip - object.bias}, context);
    }
}

unwind_function ckscope_unwind;

void ckscope_unwind(frame_visitor *visit, void *context)
{
    /* libunwind's memory pools have a lock, and the thread that holds it may be frozen. */
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    if (!address_space || atomic_flag_test_and_set(&is_busy))
        return;

    struct walk walk = {0};
    unw_cursor_t cursor;
    if (unw_getcontext(&walk.registers) == 0 && unw_init_remote(&cursor, address_space, &walk) == 0)
        walk_frames(&cursor, visit, context);
    atomic_flag_clear(&is_busy);
}
