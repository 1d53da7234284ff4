/* What would shorten each stage of a transition. */
#include "analysis/findings/rule.h"

#define SEE_TRANSFER "The finding on the transfer says what held it back."

static const struct {
    const char *stage;
    const char *remedy;
} stage_remedies[] = {
    {STAGE_START, "That is the time from `ckscope mark start` to the next mark. Add marks of your "
                  "own to split it."},
    {STAGE_CHECK,
     "The checks start the driver, which is slowest on an idle GPU. " CHECK_PERSISTENCE},
    {STAGE_DRIVER_START, "The driver starts slowest on an idle GPU. " CHECK_PERSISTENCE},
    {STAGE_HOST_FILES,
     "ckscope hashes the server's libraries and mapped weights once on each host. "
     "Keep its cache folder, ~/.cache/ckscope, from one container to the next."},
    {STAGE_LOCK, "A lock waits for queued GPU work. Stop admitting requests, and let running ones "
                 "end, beforehand."},
    {STAGE_SAVE, "Have the snapshot on the store's file system, so that its files are linked and "
                 "not copied."},
    {STAGE_CRIU_PLUGIN, "CRIU's plugin starts cuda-checkpoint for each action of each rank, in "
                        "turn. `ckscope snapshot` and `ckscope restore` need neither."},
    {STAGE_OLD_PIDS, "The dumped processes still had their pids. Have their parent reap them at "
                     "once, or run the server under an init that does."},
    {STAGE_CALLER, "That is the checkpointer's own time before each operation. `ckscope suspend` "
                   "and `ckscope resume` start the driver once, for all ranks."},
    {STAGE_READY, "That is the server's own time to its first answer. Warm it up before the "
                  "checkpoint, so that it has nothing left to load or compile."},
    {STAGE_SERVER_START, "That is the server's own start, which a start from its snapshot skips."},
    {STAGE_WARM_UP, "That is the command of --warm-up, which a start from the snapshot skips."},
    {STAGE_BEFORE_SNAPSHOT, "That is the command of --before-snapshot, which no restore repeats."},
    {STAGE_AFTER_RESTORE, "That is the command of --after-restore. Move what is the same for every "
                          "replica ahead of the snapshot."},
    {STAGE_HASH, "A push reads and hashes every block that is not zeros. More cores shorten it."},
    {STAGE_CATALOG, "That is the registry's time to log in and to give manifests and the list of "
                    "blocks. A push that names its --base looks at no other tag."},
    {STAGE_REUSE, "Blocks are copied from local snapshots there, and checked. More cores or a "
                  "faster disk shorten it."},
    {STAGE_UPLOAD, SEE_TRANSFER},
    {STAGE_FETCH, SEE_TRANSFER},
    {STAGE_SYNC, "That is the disk's time to write what the page cache holds of the snapshot."},
    {STAGE_OTHER, "No stage was open then. Check the trace for lost events."},
};

static const char *remedy_for_criu_image(const struct operation *copy)
{
    if (copy && copy->custom_storage)
        return "The GPU's state is in custom storage, so this is the server's own host memory: "
               "free what need not survive.";
    if (copy && operation_is_stored(copy))
        return "The GPU's state is in the store, so this is the server's own host memory, which "
               "CRIU moves on one thread. Free what need not survive, such as a copy of the "
               "weights, and keep the image on tmpfs or a fast disk.";
    if (copy && (copy->store || operation_boost_stayed_out(copy)))
        return "GPU state is in CRIU's image, because it did not reach the store: see the finding "
               "on that.";
    return "CRIU moves its image on one thread. If the server has no store yet, keep the GPU's "
           "state out of the image: start it with the preload and CKSCOPE_STORE=DIR.";
}

static const char *remedy_for_gpu(const struct operation *copy)
{
    if (!copy)
        return "The server was not traced. CKSCOPE_STORE=DIR shortens this stage, if it has none "
               "yet, and CKSCOPE_SPOOL=DIR shows the driver's phases. Both need the preload.";
    if (copy->store && copy->store->access == STORE_ARRIVING)
        return "The GPU's bytes were still arriving. " SEE_TRANSFER;
    if (copy->custom_storage)
        return "The caller copies, with custom storage: see the finding on that.";
    if (operation_boost_stayed_out(copy))
        return "Boost stayed out: see the finding on that.";
    if (!copy->store && copy->under_criu)
        return "Start the server with CKSCOPE_STORE=DIR, which shortens CRIU's stages too.";
    if (fixed_cost_dominates(copy))
        return "Most of it is the driver's work around the copy, which neither boost nor fewer "
               "bytes shorten.";
    if (operation_mode(copy) == MODE_STOCK)
        return "Start the server with CKSCOPE_BOOST=1, or with CKSCOPE_STORE=DIR to spare its "
               "memory too.";
    return "Free the device memory that need not survive, such as the KV cache, before the "
           "checkpoint. `ckscope report -v` says what limits the copy.";
}

const char *remedy_for_stage(const struct transition *transition, const char *name)
{
    const struct operation *copy = transition_first_copy(transition);
    if (g_str_equal(name, STAGE_CRIU_MEMORY) && stage_sum(transition, STAGE_HOST_MEMORY).bytes)
        return "CRIU builds the processes there, with their threads, files and mappings, and reads "
               "the pages that forks share. Fewer processes and threads shorten it.";
    if (g_str_equal(name, STAGE_CRIU_DUMP) || g_str_equal(name, STAGE_CRIU_MEMORY))
        return remedy_for_criu_image(transition_unstored_copy(transition) ?: copy);
    if (g_str_equal(name, STAGE_HOST_MEMORY))
        return copy && !transition_unstored_copy(transition)
                   ? "That is the server's own host memory, which all cores move. Free what need "
                     "not survive, such as a copy of the weights, or give ckscope more cores."
                   : "If the server has no store yet, that includes the GPU's state: start it with "
                     "the preload and CKSCOPE_STORE=DIR.";
    if (g_str_equal(name, STAGE_GPU_CHECKPOINT))
        return remedy_for_gpu(transition_longest_copy(transition, ACTION_CHECKPOINT));
    if (g_str_equal(name, STAGE_GPU_RESTORE))
        return remedy_for_gpu(transition_longest_copy(transition, ACTION_RESTORE));
    /* Where the server is not traced, marks cannot tell the plugin's work from CRIU's. */
    if (g_str_equal(name, STAGE_CRIU_RESUME) && transition->from_marks && !copy)
        return remedy_for_gpu(NULL);
    if (g_str_has_prefix(name, "criu_") && !g_str_equal(name, STAGE_CRIU_PLUGIN))
        return "That is CRIU's own work. Its log, with -v4, times each step.";
    for (size_t i = 0; i < G_N_ELEMENTS(stage_remedies); i++)
        if (g_str_equal(name, stage_remedies[i].stage))
            return stage_remedies[i].remedy;
    return "Shorten that step, or let it run beside another.";
}
