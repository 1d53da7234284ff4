/* What a rule is made of. To add one, write its function and list it in its file's table. */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/figures/ranks.h"
#include "analysis/findings/findings.h"
#include "analysis/findings/images.h"
#include "analysis/findings/settings.h"

/* A trace does not show persistence mode, so no remedy may say to turn it on. */
#define CHECK_PERSISTENCE "`ckscope doctor` says whether persistence mode is on."

/* What a rule is asked about. */
enum scope {
    SCOPE_TRACE,
    SCOPE_OPERATION,
    SCOPE_COPIED, /* each operation for which operation_copied_by_driver() holds */
    SCOPE_RANKS,
    SCOPE_TRANSITION,
};

struct subject {
    const struct timeline *timeline;
    const struct operation *operation;   /* in the two scopes of operations */
    const struct rank_group *group;      /* in SCOPE_RANKS */
    const struct transition *transition; /* in SCOPE_TRANSITION */
    const struct settings *settings;     /* of the operation's target */
    const struct new_images *images;     /* NULL unless the operation adds one */
};

/* A table of rules ends with one whose id is NULL. */
struct rule {
    const char *id;
    enum severity severity;
    enum scope scope;
    /* Whether the rule applies to the subject. If so, it has filled in the finding. */
    bool (*fires)(const struct subject *subject, struct finding *finding);
};

extern const struct rule trace_rules[];
extern const struct rule outcome_rules[];
extern const struct rule page_fault_rules[];
extern const struct rule speed_rules[];
extern const struct rule caller_rules[];
extern const struct rule boost_rules[];
extern const struct rule store_rules[];
extern const struct rule store_fault_rules[];
extern const struct rule custom_storage_rules[];
extern const struct rule host_rules[];
extern const struct rule rank_rules[];
extern const struct rule transition_rules[];
extern const struct rule *const rule_tables[]; /* all of the above, and then NULL */

/* Whether the store is why the operation did not succeed. Then its rules alone give the remedy. */
bool store_stopped(const struct operation *operation);

/* Says what limits the copy of a boosted or stored operation, and what would lift that. */
void explain_copy_limit(const struct subject *subject, struct finding *finding);

/* What would shorten the stage of that name. */
const char *remedy_for_stage(const struct transition *transition, const char *name);

/* Each adds a sentence: to the message, and to the remedy. */
void finding_say(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_advise(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

void finding_cite(struct finding *finding, const char *name, enum unit unit, double value);

/* Cites a part of the operation's time beside the whole, and ranks the finding by that part. */
void finding_stake(struct finding *finding, const char *name, int64_t ns,
                   const struct operation *operation);

/* Like finding_stake(), where all of the operation's time is at stake. */
void finding_stake_whole(struct finding *finding, const struct operation *operation);

/* Says what share of the operation a part takes, and stakes that. False if the share is small. */
bool finding_large_part(struct finding *finding, const struct operation *operation,
                        const char *part, const char *evidence, int64_t ns);
