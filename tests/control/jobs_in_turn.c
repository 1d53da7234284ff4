/* jobs_in_turn PRIVATE_DIR [suspend|resume PID FOLDER]...: an empty FOLDER names none. */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "control/job/job.h"

static void note(const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static void progress(const char *line G_GNUC_UNUSED)
{
}

static bool is_interrupted(void)
{
    return false;
}

int main(int count, char **words)
{
    for (int i = 2; i + 2 < count; i += 3) {
        struct job_options options = {
            .pid = (pid_t)strtol(words[i + 1], NULL, 10),
            .trace = *words[i + 2] ? words[i + 2] : NULL,
            .timeout_ns = 60 * NS_PER_S,
            .private_dir = g_strdup(words[1]),
            .observer = {note, progress, is_interrupted},
        };
        struct job job = job_new(options);
        g_autoptr(GError) error = NULL;
        bool is_done = (g_str_equal(words[i], "suspend") ? job_suspend : job_resume)(&job, &error);
        job_clear(&job);
        if (!is_done) {
            note(error->message);
            return 1;
        }
    }
    return 0;
}
