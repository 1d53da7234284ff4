#include "preload/unwind/object.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/units.h"

/* The loader has no name for the program itself. */
static char program_path[PATH_MAX];

__attribute__((constructor)) static void find_program_path(void)
{
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
}

bool code_object_at(uintptr_t address, struct code_object *object)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *object = (struct code_object){
        .path = found.dlfo_link_map->l_name[0] ? found.dlfo_link_map->l_name : program_path,
        .bias = found.dlfo_link_map->l_addr,
        .start = (uintptr_t)found.dlfo_map_start,
        .eh_frame_hdr = found.dlfo_eh_frame,
    };
    return true;
}

static void find_in_notes(const unsigned char *notes, const Elf64_Phdr *segment,
                          char text[BUILD_ID_TEXT_SIZE])
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= segment->p_memsz;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, value = round_up(name + note.n_namesz, alignment);
        at = round_up(value + note.n_descsz, alignment);
        if (at <= segment->p_memsz && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name, "GNU", 4) == 0)
            for (size_t i = 0; i < note.n_descsz && 2 * i + 2 < BUILD_ID_TEXT_SIZE; i++)
                snprintf(text + 2 * i, 3, "%02x", notes[value + i]);
    }
}

static const Elf64_Phdr *segments_of(const struct code_object *object, size_t *count)
{
    /* Of a program with gaps between its segments, `start` is only that of one segment. */
    if (object->path == program_path) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    Elf64_Ehdr header;
    if (!memory_read(&header, (void *)object->start, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    *count = header.e_phnum;
    return (const void *)(object->start + header.e_phoff);
}

void code_object_build_id(const struct code_object *object, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    size_t count;
    const Elf64_Phdr *segments = segments_of(object, &count);
    if (!segments || !memory_is_readable(segments, count * sizeof *segments))
        return;

    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        const void *notes = (const void *)(object->bias + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && memory_is_readable(notes, segment->p_memsz))
            find_in_notes(notes, segment, text);
    }
}
