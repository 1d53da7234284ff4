/* The files and folders that a server holds, each with the rule by which it comes back. */
#pragma once

#include "common/for_each.h"
#include "control/files/content.h"
#include "control/files/rights.h"

enum held_kind {
    HELD_HOST_FILE,    /* only read: must have the same content. A spare copy stands in if absent */
    HELD_WRITTEN_FILE, /* read and written, and not the server's alone: must be unchanged */
    HELD_LOG,          /* made if missing, and written on from its end */
    HELD_STATE,        /* put back as it was */
    HELD_DELETED,      /* made anew, without a name */
    HELD_CKSCOPE_FILE, /* the snapshot's copy stands in if the host's differs */
    HELD_HOST_PATH,    /* must exist */
    HELD_FOLDER,       /* made if missing, as the next two are */
    HELD_FIFO,
    HELD_LINK,
    HELD_SOCKET, /* CRIU binds it: the name must be free */
    HELD_ABSENT, /* a journal of a database that is put back: it must not be there */
    HELD_KINDS,
};

struct held_lock {
    bool is_flock; /* or else a lock on a range */
    bool is_exclusive;
    int64_t start, length; /* 0: to the end */
};

struct held_file {
    enum held_kind kind;
    char *path;
    const struct rights *user; /* of the first process that holds it */
    GPtrArray *names;          /* char *: what CRIU's image calls it */
    mode_t mode;
    uid_t owner;
    gid_t group;
    uint64_t size;
    int64_t modified_ns;
    struct store_hash identity; /* of its inode */
    struct content content;     /* its fd is the file's while there is one, and else -1 */
    bool is_written;            /* of a folder: it is carried, and a file in it is written */
    GArray *locks;              /* struct held_lock */
    bool has_copy;
    char *copy;   /* in the snapshot, once it has been made */
    char *target; /* of a link */
};

struct holdings {
    GPtrArray *files; /* struct held_file *; a folder comes before what is made in it */
    GPtrArray *users; /* struct rights * */
};

struct holdings *holdings_new(void);
void holdings_free(struct holdings *holdings);

struct held_file *held_file_new(enum held_kind kind, const char *path);
void held_file_free(struct held_file *file);

/* Takes `rights` over, and returns the holdings' own. */
const struct rights *holdings_add_user(struct holdings *holdings, struct rights *rights);

/* Adds the folders above `path` that are not listed yet, so that a restore can make them. */
void holdings_add_parents(struct holdings *holdings, const char *path, const struct rights *user);

struct held_file *holdings_find(const struct holdings *holdings, const char *path);

/* Adds the socket's path and the folders above it. */
void holdings_add_socket(struct holdings *holdings, const char *path, const struct rights *user);

/* The size of all the copies that a snapshot keeps. */
uint64_t holdings_copied_bytes(const struct holdings *holdings);

/* As a manifest and `inspect` spell it. */
const char *held_kind_name(enum held_kind kind);

#define FOR_EACH_HELD(name, holdings) FOR_EACH (struct held_file, name, (holdings)->files)
