/*
 * Follows a spool: each pass reads what its files have gained, in the order in which their
 * operations began. A caller and its target so arrive together, however much there is to read.
 */
#pragma once

#include "analysis/source/cursor.h"
#include "analysis/source/search.h"

/* Who wrote a stream, as its first record says. */
struct writer {
    int32_t pid;
    uint64_t pid_ns;
    unsigned boot, host; /* g_str_hash() of each */
    bool is_command;     /* of ckscope's, such as `suspend` or `mark` */
    bool identified;     /* if not, only `pid` holds */
};

/* The records of one spool file. The first record identifies the stream in every copy. */
struct stream {
    uint64_t id;
    struct writer writer;
    int64_t first_ns;
    struct cursor cursor;

    struct followed_file *file; /* in which it is followed; NULL once that is gone or emptied */
    bool is_copied;             /* `file` is not the one in which the stream was first seen */
    bool is_torn;               /* it ends within a record */
    bool is_broken;             /* no more can be read, for now */
    unsigned breaks;            /* places where records were skipped */
    unsigned pins; /* open sides in it: while there are any, it and its files are kept */
    uint64_t seen_pass;
};

struct followed_file {
    struct spool_file found;
    struct stream *stream; /* NULL if it has no record that we can read */
    bool is_due;           /* it may have records that are not read yet */
    int64_t next_ns;       /* no unread record is earlier than this */
    int64_t changed_ns;    /* the Unix time of its last change */
    uint64_t seen_pass;
};

struct follower {
    /* The record, and the texts of its event, last only for the call. */
    void (*handle)(void *context, struct stream *stream, const struct record *record,
                   const struct event *event, int64_t unix_ns);
    void *context;
    GPtrArray *warnings; /* char *; the caller's */

    GHashTable *files;   /* a set of struct followed_file */
    GHashTable *streams; /* by id */
    uint64_t pass;
    uint64_t read_bytes; /* of the records that were passed on */
    uint64_t gaps;       /* files with a failed write, and damaged places */
    bool is_readable;    /* the folder, and each spool file in it */
};

/* The first three fields are set by the caller. */
void follower_init(struct follower *follower);
void follower_clear(struct follower *follower);

/* One pass. What cannot be read gets a warning, and is tried again. */
void follower_read(struct follower *follower, const char *folder);
