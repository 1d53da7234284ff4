/* The part of taking stock that gives each file and folder its rule. */
#pragma once

#include "control/server/stock.h"

/* One way in which one process holds a file. */
struct file_use {
    const struct rights *user;
    int fd;           /* or -1 */
    const char *info; /* the fd's fdinfo, or NULL */
    bool maps;
    bool maps_to_write;
};

struct file_survey *file_survey_begin(pid_t root);

/* Learns where the process keeps temporary files and caches. */
void file_survey_add_process(struct file_survey *survey, pid_t pid);

/* `link` leads to the file through /proc, `path` is the link's text, and `status` the file's. */
void file_survey_add(struct file_survey *survey, const char *link, const char *path,
                     const struct statx *status, struct file_use use);

/* Fills the stock's holdings, and frees the survey. */
void file_survey_end(struct file_survey *survey, const struct server *server, char **carried,
                     struct stock *stock);
