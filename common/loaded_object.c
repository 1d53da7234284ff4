#include "common/loaded_object.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "common/host.h"

#if defined(__x86_64__)
#define IS_IMPORT_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#define POINTER_IN_DATA R_X86_64_64
#elif defined(__aarch64__)
#define IS_IMPORT_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#define POINTER_IN_DATA R_AARCH64_ABS64
#else
#error "libcuda exists for x86-64 and AArch64 only"
#endif

/* One of `prefix`, `address` and `test` is set, and says what to look for. */
struct search {
    const char *prefix;
    const void *address;
    loaded_object_test *test;
    struct loaded_object *found;
};

static int match(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    struct loaded_object *object = search->found;
    *object = (struct loaded_object){
        .path = info->dlpi_name,
        .bias = info->dlpi_addr,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
    if (search->prefix)
        return strncmp(basename(object->path), search->prefix, strlen(search->prefix)) == 0;
    return search->test ? search->test(object) : loaded_object_contains(object, search->address);
}

bool loaded_object_find(const char *prefix, struct loaded_object *object)
{
    return dl_iterate_phdr(match, &(struct search){.prefix = prefix, .found = object});
}

bool loaded_object_find_if(loaded_object_test *test, struct loaded_object *object)
{
    return dl_iterate_phdr(match, &(struct search){.test = test, .found = object});
}

bool loaded_object_at(const void *address, struct loaded_object *object)
{
    return dl_iterate_phdr(match, &(struct search){.address = address, .found = object});
}

/* With an address of 0, any segment of the type. */
static const Elf64_Phdr *segment(const struct loaded_object *object, Elf64_Word type,
                                 uintptr_t address)
{
    for (int i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *header = &object->segments[i];
        if (header->p_type == type &&
            (!address || address - object->bias - header->p_vaddr < header->p_memsz))
            return header;
    }
    return NULL;
}

bool loaded_object_contains(const struct loaded_object *object, const void *address)
{
    return address && segment(object, PT_LOAD, (uintptr_t)address);
}

static Elf64_Dyn *dynamic_entry(const struct loaded_object *object, Elf64_Sxword tag)
{
    const Elf64_Phdr *dynamic = segment(object, PT_DYNAMIC, 0);
    if (!dynamic)
        return NULL;
    for (Elf64_Dyn *entry = (Elf64_Dyn *)(object->bias + dynamic->p_vaddr); entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

/*
 * glibc has added the bias already, unless the dynamic section is read-only, as the vDSO's is. That
 * of gVisor is linked far above where it is loaded, so the size of an address does not tell.
 */
static const void *dynamic_table(const struct loaded_object *object, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = dynamic_entry(object, tag);
    if (!entry)
        return NULL;
    Elf64_Addr address = entry->d_un.d_ptr;
    return (const void *)(segment(object, PT_LOAD, address) ? address : address + object->bias);
}

const char *loaded_object_soname(const struct loaded_object *object)
{
    const Elf64_Dyn *soname = dynamic_entry(object, DT_SONAME);
    const char *names = soname ? dynamic_table(object, DT_STRTAB) : NULL;
    return names ? names + soname->d_un.d_val : NULL;
}

static bool store(const struct loaded_object *object, uintptr_t address, uintptr_t value)
{
    size_t page_size = host_page_size();
    uintptr_t page = address - address % page_size;
    /* The loader protects only the pages whose last byte RELRO covers. */
    bool is_protected = segment(object, PT_GNU_RELRO, page + page_size - 1);
    const Elf64_Phdr *load = segment(object, PT_LOAD, address);
    if (!load || !(load->p_flags & PF_W))
        return false;

    if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n((uintptr_t *)address, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

/* An object's import slots are among its relocations, of which there are two tables. */
struct imports {
    const struct loaded_object *object;
    const Elf64_Sym *symbols;
    const char *names;
    bool with_data; /* also pointers among its variables */
    int tables_begun;
    const Elf64_Rela *next, *end;
};

static struct imports imports_of(const struct loaded_object *object)
{
    return (struct imports){
        .object = object,
        .symbols = dynamic_table(object, DT_SYMTAB),
        .names = dynamic_table(object, DT_STRTAB),
    };
}

static bool begin_table(struct imports *imports)
{
    static const Elf64_Sxword tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    if (imports->tables_begun == 2 || !imports->symbols || !imports->names)
        return false;
    const Elf64_Sxword *tag = tags[imports->tables_begun++];
    const Elf64_Dyn *size = dynamic_entry(imports->object, tag[1]);
    imports->next = imports->end = dynamic_table(imports->object, tag[0]);
    if (!imports->next || !size)
        return true;
    imports->end += size->d_un.d_val / sizeof(Elf64_Rela);
    /* Those without a symbol come first, and a large library has millions. */
    const Elf64_Dyn *relative = dynamic_entry(imports->object, DT_RELACOUNT);
    if (tag[0] == DT_RELA && relative)
        imports->next += relative->d_un.d_val;
    return true;
}

static const Elf64_Rela *next_import(struct imports *imports, const char **name)
{
    do {
        while (imports->next < imports->end) {
            const Elf64_Rela *slot = imports->next++;
            Elf64_Xword type = ELF64_R_TYPE(slot->r_info);
            if (!IS_IMPORT_SLOT(type) &&
                !(imports->with_data && type == POINTER_IN_DATA && slot->r_addend == 0))
                continue;
            *name = imports->names + imports->symbols[ELF64_R_SYM(slot->r_info)].st_name;
            return slot;
        }
    } while (begin_table(imports));
    return NULL;
}

bool loaded_object_redirect(const struct loaded_object *object, const struct redirection *list)
{
    struct imports imports = imports_of(object);
    const char *name;
    for (const Elf64_Rela *slot; (slot = next_import(&imports, &name));)
        for (const struct redirection *wanted = list; wanted->import; wanted++)
            if (strcmp(name, wanted->import) == 0 &&
                !store(object, object->bias + slot->r_offset, (uintptr_t)wanted->replacement))
                return false;
    return true;
}

void loaded_object_rebind(const struct loaded_object *object, import_chooser *choose)
{
    struct imports imports = imports_of(object);
    imports.with_data = true;
    const char *name;
    for (const Elf64_Rela *slot; (slot = next_import(&imports, &name));) {
        uintptr_t address = object->bias + slot->r_offset;
        if (imports.symbols[ELF64_R_SYM(slot->r_info)].st_shndx != SHN_UNDEF ||
            address % sizeof address)
            continue;
        void *chosen = choose(object, name, *(void **)address);
        if (chosen)
            store(object, address, (uintptr_t)chosen);
    }
}

static const char *needed_version(const struct imports *imports, size_t symbol)
{
    const Elf64_Versym *indexes = dynamic_table(imports->object, DT_VERSYM);
    const char *file = dynamic_table(imports->object, DT_VERNEED);
    while (indexes && file) {
        const Elf64_Verneed *need = (const void *)file;
        const char *entry = file + need->vn_aux;
        for (int i = 0; i < need->vn_cnt; i++) {
            const Elf64_Vernaux *version = (const void *)entry;
            if (version->vna_other == indexes[symbol])
                return imports->names + version->vna_name;
            entry += version->vna_next;
        }
        file = need->vn_next ? file + need->vn_next : NULL;
    }
    return NULL;
}

void *loaded_object_resolve(const struct loaded_object *object, const char *import)
{
    struct imports imports = imports_of(object);
    const char *name, *version = NULL;
    for (const Elf64_Rela *slot; !version && (slot = next_import(&imports, &name));)
        if (strcmp(name, import) == 0)
            version = needed_version(&imports, ELF64_R_SYM(slot->r_info));
    return version ? dlvsym(RTLD_DEFAULT, import, version) : NULL;
}

bool loaded_object_skip_destructors(const struct loaded_object *object)
{
    Elf64_Dyn *size = dynamic_entry(object, DT_FINI_ARRAYSZ);
    return !size || store(object, (uintptr_t)&size->d_un.d_val, 0);
}
