#include "tracepoints/naming.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/labels.h"
#include "common/setting.h"
#include "common/setup_page.h"
#include "common/warn.h"
#include "tracepoints/identity.h"
#include "tracepoints/spool_format.h"

_Static_assert(LABELS_TEXT_MAX <= SPOOL_TEXT_MAX, "the spool must not cut labels");

#define NO_RANK (-1)
#define TYPED_LABELS_MAX 4096

/* The innermost launcher first: torchrun may run under mpirun, and that under Slurm. */
static const struct launcher {
    const char *rank;
    const char *size;
    const char *job[2];
} launchers[] = {
    {"RANK", "WORLD_SIZE", {"MASTER_ADDR", "MASTER_PORT"}},
    {"LOCAL_RANK", "WORLD_SIZE", {"MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE"}},
    {"PMI_RANK", "PMI_SIZE", {NULL}},
    {"SLURM_PROCID", "SLURM_NTASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

static int32_t labelled_rank = NO_RANK;
static _Atomic int32_t launched_rank = NO_RANK;
static _Atomic uint64_t job;

static int32_t parse_rank(const char *text)
{
    if (!text)
        return NO_RANK;
    char *end;
    long rank = strtol(text, &end, 10);
    return end > text && !end[strspn(end, " ")] && rank >= 0 && rank <= INT32_MAX ? rank : NO_RANK;
}

void naming_configure(void)
{
    char typed[TYPED_LABELS_MAX];
    struct labels labels;
    setting_text("CKSCOPE_LABELS", typed, sizeof typed);
    struct labels_problem problem = labels_parse(typed, &labels);

    /* It differs between the processes of one server, so it is no part of the name. */
    const char *rank = labels_take(&labels, "rank");
    labelled_rank = parse_rank(rank);
    if (rank && labelled_rank == NO_RANK && !problem.why)
        problem = (struct labels_problem){"rank", "set it to a number from 0 on"};

    if (problem.why)
        warn_later("CKSCOPE_LABELS: the label \"%.40s\" is ignored: %s", problem.label,
                   problem.why);
    labels_format(&labels, setup_page.labels);
}

static bool is_loopback(const char *address)
{
    return strcmp(address, "localhost") == 0 || strcmp(address, "::1") == 0 ||
           strncmp(address, "127.", strlen("127.")) == 0;
}

/* A hash, because addresses do not belong in a trace. 0 if the launcher names no job. */
static uint64_t job_of(const struct launcher *launcher)
{
    uint64_t hash = 0;
    for (int i = 0; i < 2 && launcher->job[i]; i++) {
        const char *value = secure_getenv(launcher->job[i]);
        if (!value)
            continue;
        hash = hash_text(hash, value);
        if (is_loopback(value)) { /* the same words mean another job in the next container */
            struct identity here;
            identity_read(&here);
            here.pid = 0;
            hash = identity_hash(&here, hash);
        }
    }
    return hash;
}

void naming_read_rank(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int32_t rank = parse_rank(secure_getenv(launchers[i].rank));
        if (rank == NO_RANK || setting_is(launchers[i].size, "1"))
            continue;
        job = job_of(&launchers[i]);
        launched_rank = rank;
        return;
    }
}

void naming_describe(struct event_process *process)
{
    int32_t rank = labelled_rank != NO_RANK ? labelled_rank : launched_rank;
    process->labels = setup_page.labels;
    process->has_rank = rank != NO_RANK;
    process->rank = process->has_rank ? rank : 0;
    process->job = job;
    process->process_group = getpgrp();
}
