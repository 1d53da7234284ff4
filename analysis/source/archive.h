#pragma once

/* If the file starts as an archive or a compressed file does, the command that unpacks it. */
const char *archive_unpacker(const char *path);
