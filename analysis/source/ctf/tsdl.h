/* Writes the metadata of an exported trace: the schema, in CTF 1.8's description language. */
#pragma once

#include <stdio.h>

/* `uuid` is in its text form. Events have the layout of spool records, less the size. */
void ctf_write_metadata(FILE *out, const char *uuid);
