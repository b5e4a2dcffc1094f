#include "trace/recorder.h"

#include "base/io.h"
#include "base/log.h"
#include "trace/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PLENTY = 60000,
    LONGEST_LINE = 64
};

atomic_bool gm_recording;

static struct recorder {
    struct gm_lock writing;
    bool began;
    char path[PATH_MAX];
    char *text;
    size_t capacity;
    atomic_size_t length;
} recorder;

void gm_recorder_start(const char *file)
{
    snprintf(recorder.path, sizeof recorder.path, "%s", file);
    gm_recording = true;
}

static void append(const char *line, int length)
{
    if (recorder.length + LONGEST_LINE > recorder.capacity) {
        size_t capacity = recorder.capacity + PLENTY + LONGEST_LINE;
        char *text = realloc(recorder.text, capacity);
        if (!text) {
            /* A trace with a gap would free blocks that it never allocated. */
            gm_recording = false;
            gm_note_no_memory();
            return;
        }
        recorder.text = text;
        recorder.capacity = capacity;
    }
    memcpy(recorder.text + recorder.length, line, (size_t)length);
    recorder.length += (size_t)length;
}

void gm_record_allocation(uint64_t number, uint64_t bytes, uint32_t site)
{
    char line[LONGEST_LINE];
    append(line, snprintf(line, sizeof line, "a %" PRIu64 " %" PRIu64 " %" PRIu32 "\n", number,
                          bytes, site));
}

void gm_record_free(uint64_t number)
{
    char line[LONGEST_LINE];
    append(line, snprintf(line, sizeof line, "f %" PRIu64 "\n", number));
}

/* The file is opened anew each time, because programs close descriptors that are not theirs. */
static int write_out(const char *text, size_t length)
{
    static const char heading[] = "# gpumem trace: a ID BYTES SITE allocates, f ID frees\n";
    int fd = gm_open(recorder.path,
                     O_WRONLY | O_CREAT | O_NONBLOCK | (recorder.began ? O_APPEND : O_TRUNC));
    if (fd < 0)
        return errno;
    fcntl(fd, F_SETFL, O_APPEND);
    int error = recorder.began ? 0 : gm_write_all(fd, heading, sizeof heading - 1);
    recorder.began = true;
    if (!error)
        error = gm_write_all(fd, text, length);
    gm_close(fd);
    return error;
}

void gm_recorder_flush(bool all)
{
    if (recorder.length < (all ? 1 : PLENTY))
        return;
    gm_lock(&recorder.writing);
    gm_lock(&gm_ledger.lock);
    char *text = recorder.text;
    size_t length = recorder.length;
    recorder.text = NULL;
    recorder.length = recorder.capacity = 0;
    gm_unlock(&gm_ledger.lock);
    int error = text ? write_out(text, length) : 0;
    gm_unlock(&recorder.writing);
    free(text);
    if (error) {
        gm_recording = false;
        gm_warn("cannot write the trace %s: %s; it ends here", recorder.path, strerror(error));
    }
}

void gm_recorder_after_fork(void)
{
    gm_recording = false;
    recorder = (struct recorder){0};
}
