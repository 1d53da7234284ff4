/*
 * What happened, rebuilt from a trace. Findings and renderers see this and nothing of the events.
 *
 * Times are nanoseconds since the timeline's origin. Text is as the trace had it, made valid UTF-8,
 * and may hold anything: whoever writes it out escapes it. The timeline owns everything below it.
 */
#pragma once

#include <glib.h>

#include "common/labels.h"
#include "tracepoints/events.h"

/*
 * A server is all targets with the same labels, whenever and wherever they ran. Without labels, it
 * is the targets of one job, or one process if the trace does not tell its job.
 */
struct named_server {
    const char *name;     /* "model=llama,pod=a", or its first process: "pid 634 (python3)" */
    struct labels labels; /* perhaps none */
};

/*
 * A caller's or a target's process. Equal pids of other namespaces, boots or hosts are other
 * processes.
 */
struct process {
    int32_t pid;
    uint64_t pid_ns;
    const char *command;
    const char *host;
    const char *boot_id;
    const char *driver; /* libcuda's version */
    const char *kernel_module;
    const char *tracer;
    const char *labels; /* as labels_format() writes them: "" for none */
    int32_t rank;       /* as its launcher or a label numbers it; -1 if not known */
    unsigned replica;   /* how many restores of its image had the same pid and namespace before */
    bool traced;        /* false for a target known only from its caller: then only `pid` holds */

    /*
     * Set for every operation's target. A transition's target takes it from the transition's first
     * operation, or finds it by its labels.
     */
    const struct named_server *server;
    unsigned job; /* only targets with the same number can be ranks of one job */
};

struct frame {
    const char *module;
    const char *build_id;
    uint64_t offset;
    const char *function; /* NULL where no symbol could be found */
};

struct call {
    int64_t start_ns;
    int64_t duration_ns; /* so far, if it never ended */
    uint64_t bytes;
    enum call_kind kind;
    uint32_t subject; /* a class or a control command; the raw request for CALL_IOCTL */
    int32_t tid;
    int32_t error;          /* errno */
    uint32_t status;        /* RM status */
    uint32_t copies;        /* how many copies a run stands for, with their pauses; else 0 */
    uint16_t driver_series; /* by which `status` is numbered; 0 if not known */
    bool finished;
    bool staging;
    const char *path; /* of an open, else NULL */
};

/* The calls of one kind and subject within a phase. */
struct call_total {
    enum call_kind kind;
    uint32_t subject;
    uint64_t count;
    uint64_t failures;
    uint64_t bytes;
    int64_t duration_ns;
    int64_t longest_ns;
    GArray *stack;          /* struct frame, innermost first; NULL if none was taken */
    int64_t stack_start_ns; /* of the one call that the stack was taken in */
};

/* A list that the timeline's spill holds (spill.h). A zeroed one is empty. */
struct spilled {
    struct spill *spill;
    uint64_t last_block;
    uint32_t count;
} __attribute__((packed));

/* Without padding, an operation's five phases fit into the 1 KiB that GLib gives their array. */
struct phase {
    enum phase_kind kind;
    uint32_t copy_threads; /* how many of the driver's threads copied */
    int64_t start_ns;
    int64_t duration_ns;
    uint64_t bytes;
    struct event_phase_end usage; /* CPU time, faults, switches and the tracer's own time */
    int64_t traced_ns;            /* in at least one traced call; the rest is unaccounted for */
    int64_t memcpy_ns;            /* in at least one copy */
    int64_t between_copies_ns;    /* less the tracer's own cost */
    uint64_t calls;
    int64_t store_ns;      /* in opening and closing the store's files */
    int64_t boost_ns;      /* in ending boost */
    int64_t maps_ns;       /* in reading the memory map */
    struct spilled totals; /* read with phase_totals() */
    bool finished;         /* `usage` holds, unless it is `in_caller` */
    bool in_caller;        /* of custom storage: timed by the caller's calls alone */
};

enum operation_status {
    OPERATION_OK,
    OPERATION_FAILED,
    OPERATION_UNFINISHED,
};

struct caller {
    const struct process *process;
    int32_t tid;
    const char *function; /* NULL if it used no public function */
    int64_t start_ns;     /* of the public function, or else of its first move */
    int64_t duration_ns;
    int64_t tracer_startup_ns;  /* just before start_ns */
    int64_t process_startup_ns; /* from its start to its first request, less the tracer's; or 0 */
    bool target_went_away;      /* the pipe closed without a reply */
    bool unfinished;            /* its end is not in the trace: it hangs, or was killed */
    int32_t target_pid;         /* as the caller named it, in its own namespace */
    GArray *stack;              /* struct frame, or NULL */

    uint32_t queries;   /* processes that were started around it, only to ask a question */
    int64_t queries_ns; /* from their starts to their answers */

    bool sent_request; /* so it is the target that answers, and not the driver in the caller */
    bool made_contact; /* `contact` holds */
    struct event_contact contact; /* its last move before the request */
    uint32_t gpu_pairs;           /* in a public function's device map */
    bool custom_storage;
};

/* What happened before and after an operation. In these comments, "it" is that operation. */
struct history {
    bool restore_ran_out; /* of GPU memory, before it; and no restore has succeeded since */
    bool restored_later;
    bool completed_later; /* it was seen to leave the state that custom storage had put it in */
    bool ran_later;       /* the target was seen running after it */
    bool target_was_busy; /* with an earlier operation, when it began */
    const struct process *suspended_peer; /* locked or checkpointed then, on that host; or NULL */
};

/* How far an operation with custom storage came. Its caller copies, between two calls. */
enum custom_storage {
    CUSTOM_STORAGE_NONE,   /* also where the first call failed */
    CUSTOM_STORAGE_UNSEEN, /* the caller's calls are not traced: only the target's state tells */
    CUSTOM_STORAGE_MAPPED, /* the first call has returned */
    CUSTOM_STORAGE_COMPLETING, /* cuCheckpointOperationComplete was called, and may have returned */
};

struct operation {
    enum action action;
    bool toggle;
    enum operation_status status;
    int32_t result;       /* CUresult, unless unfinished */
    int32_t state_before; /* enum cuda_process_state, or -1 */
    int32_t state_after;
    uint32_t timeout_ms;
    bool caller_left; /* before the target's reply */
    struct history history;

    const struct process *target;
    int32_t tid;
    int64_t start_ns;          /* the target's own, or the caller's if only that was traced */
    int64_t duration_ns;       /* if unfinished, only as far as the trace shows: perhaps 0 */
    int64_t tracer_startup_ns; /* in the target, just before start_ns */
    bool target_traced;        /* false: no phases or `bytes`, but for custom storage */
    bool conversation_unknown; /* only API calls or the staging mapping were seen */
    bool start_missing;        /* the session began later, or lost it: this is only the rest */
    bool summary;              /* copies came as runs: if it is unfinished, the last is missing */
    bool under_criu; /* CRIU was seen to dump the process after it, or to restore it before */
    uint64_t bytes;  /* copied; with custom storage, mapped */
    enum custom_storage custom_storage;
    uint32_t mapped_devices; /* with custom storage; 0 if they, and so `bytes`, are not known */
    uint64_t staging_bytes;
    uint32_t staging_buffers;
    const char *gpus; /* the UUIDs of the target's, with commas between; "" if not known */

    GArray *phases;               /* struct phase; they tile the operation exactly */
    struct spilled calls;         /* read with operation_calls() */
    struct spilled slowest_calls; /* read with operation_slowest_calls() */
    struct call first_failure;    /* kind is CALL_NONE if none failed, or the operation went well */
    struct call last_call;        /* the latest to begin; kind is CALL_NONE if there was none */

    int64_t throttled_ns; /* -1 if not known */
    GArray *store_files;  /* struct event_store: one for each staging buffer, or none */

    /* Each of these is NULL if the trace does not have it. */
    struct caller *caller;
    struct event_host_state *host;
    struct event_boost *boost;
    struct event_store *store; /* the files' sums, with the path and the state of the worst */
    struct event_probe_run *probe_run;
    struct event_exit *exit; /* of the target, if it is unfinished */
    const struct transition *transition;
};

struct stage {
    const char *name; /* any text; tracepoints/stage_names.h has the usual ones */
    int64_t start_ns;
    int64_t duration_ns;
    uint64_t bytes;
};

/* One run of a command that acts on a whole server, or what marks tell of other people's tools. */
struct transition {
    enum transition_command command;
    enum operation_status status;
    const char *cause; /* of a failure, or "" */
    bool from_marks;
    bool ready; /* it ends where the server answered, or with the mark `ready` */
    struct event_started
        started;       /* of the `run` that ends with it; `reason` is NULL if none does */
    bool has_transfer; /* a registry was used: `transfer` holds */
    struct event_transfer transfer;

    uint64_t op;                   /* of its events, or of its first mark */
    const struct process *process; /* that emitted its events */
    struct process target;         /* the root of the tree: not traced, and its pid may be 0 */
    uint32_t ranks;                /* 0 if not known */

    int64_t start_ns;
    int64_t duration_ns;   /* if unfinished, only as far as the trace shows */
    GArray *stages;        /* struct stage: one or more, which tile the transition exactly */
    GPtrArray *operations; /* struct operation *, by start */
};

struct timeline {
    int64_t origin_unix_ns;
    int64_t flaws_since_ns; /* Unix time: warnings and losses from before it are left out */
    bool replayed;          /* some process ran on the stand-in driver */
    int32_t searched_pid;   /* where the last caller looked for the driver, if it did no more */
    uint64_t lost_events;
    bool more_may_be_lost;  /* a lost packet or a cut file is counted as one event */
    GPtrArray *warnings;    /* char *: what was wrong with the trace, one line each */
    const char *unread;     /* the warning of a file or folder that may hide operations; or NULL */
    GPtrArray *processes;   /* struct process * */
    GPtrArray *servers;     /* struct named_server *, by first operation */
    GPtrArray *operations;  /* struct operation *, by start */
    GPtrArray *transitions; /* struct transition *, by start */
    struct event_probe_link *link; /* NULL unless `ckscope probe` measured it */
    GStringChunk *strings;
    GHashTable *stacks; /* its values are every stack, once; NULL if there is none */
    struct spill *spill;
};

typedef struct timeline Timeline; /* for g_autoptr() alone */

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

/* The timeline's own copy of a text, made valid UTF-8. Equal texts give the same pointer. */
const char *timeline_text(struct timeline *timeline, const char *text);

/*
 * Each appends an empty item with its arrays made, and returns it. Texts start as "", and what may
 * be unknown as -1. A phase moves when the next is added. What is hung on an item later (a caller,
 * a warning) comes from g_new(), and is freed with the timeline.
 */
struct process *timeline_add_process(struct timeline *timeline);
struct operation *timeline_add_operation(struct timeline *timeline, const struct process *target);
struct phase *operation_add_phase(struct operation *operation, enum phase_kind kind);
struct transition *timeline_add_transition(struct timeline *timeline);

/* Drops all but that transition and its operations. False, and no change, if there is none. */
bool timeline_keep_transition(struct timeline *timeline, uint64_t op);

/* Removes and frees the items that are not in `set`, in one pass, and keeps the order. */
void keep_members(GPtrArray *array, GHashTable *set);

/* Moves the origin later by `ns`. Every time of the timeline then counts from the new origin. */
void timeline_move_origin(struct timeline *timeline, int64_t ns);

/* Each returns a new array. Keep one at a time: those of all operations may not fit in memory. */
GArray *operation_calls(const struct operation *operation);         /* struct call, by start */
GArray *operation_slowest_calls(const struct operation *operation); /* a few, longest first */
GArray *phase_totals(const struct phase *phase); /* struct call_total, longest first */

/* "2030-01-31 14:05:00 CET", for g_free(). */
char *local_time(int64_t unix_ns);

bool call_failed(const struct call *call);

int64_t operation_end_ns(const struct operation *operation);
int64_t transition_end_ns(const struct transition *transition);

/* What a restored start saved against the ordinary one behind its snapshot, if that is known. */
bool start_saved(const struct event_started *started, int64_t *saved_ns);

/* Whether the transition is a resume or a restore. */
bool transition_starts_server(const struct transition *transition);
