#include "analysis/source/archive.h"

#include <string.h>
#include <unistd.h>

#include "analysis/source/files.h"

#define TAR_MAGIC_OFFSET 257

static const struct {
    size_t offset;
    const char *magic;
    const char *unpacker;
} formats[] = {
    {0, "PK\3\4", "unzip"},
    {0, "7z\xbc\xaf", "7z x"},
    {TAR_MAGIC_OFFSET, "ustar", "tar xf"},
    {0, "\x1f\x8b", "tar xf, or gunzip"},
    {0, "BZh", "tar xf, or bunzip2"},
    {0, "\3757zXZ", "tar xf, or unxz"},
    {0, "\x28\xb5\x2f\xfd", "tar xf, or unzstd"},
};

const char *archive_unpacker(const char *path)
{
    char start[TAR_MAGIC_OFFSET + sizeof "ustar"] = "";
    int fd = open_regular(path);
    if (fd < 0)
        return NULL;
    ssize_t got = read(fd, start, sizeof start);
    close(fd);
    for (size_t i = 0; got > 0 && i < G_N_ELEMENTS(formats); i++)
        if (memcmp(start + formats[i].offset, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].unpacker;
    return NULL;
}
