/* A file of JSON Lines that can never hold up the job: if it fails or stalls, rows are dropped. */
#ifndef JM_WRAP_STEP_FILE_H
#define JM_WRAP_STEP_FILE_H

#include "wrap/row.h"

struct wrap_step_file {
    int fd;
    int error;          /* why rows were lost, or 0 */
    size_t partial_row; /* bytes written since the last whole row */
    JM_ARRAY(char) unwritten;
    struct {
        uint64_t window;
        int64_t steps;
        char *text;
    } figures; /* the latest row's, which a flood repeats */
};

/* A NULL path stands for stderr. */
jm_status wrap_step_file_open(struct wrap_step_file *file, const char *path, bool append);

void wrap_step_file_add_row(struct wrap_step_file *file, const struct wrap_row *row);
void wrap_step_file_add_line(struct wrap_step_file *file, const char *line);

/* Writes what the file will take without waiting. */
void wrap_step_file_flush(struct wrap_step_file *file);

/* Gives a slow reader a moment. Returns the errno for which rows were lost, or 0. */
int wrap_step_file_close(struct wrap_step_file *file);

#endif
