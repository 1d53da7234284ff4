#include "control/files/copy.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/units.h"

#define STEP (64 * MIB)

bool copy_range(int from, off_t start, off_t end, int to)
{
    while (start < end) {
        errno = EIO; /* for a file that has shrunk */
        if (TEMP_FAILURE_RETRY(sendfile(to, from, &start, end - start)) <= 0)
            return false;
    }
    return true;
}

bool copy_sparse(int from, int to, bool (*go_on)(void *data), void *data)
{
    off_t size = lseek(from, 0, SEEK_END);
    for (off_t at = 0, hole = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        if (at >= hole)
            hole = lseek(from, at, SEEK_HOLE);
        off_t end = at_most(hole, at + STEP);
        if (go_on && !go_on(data)) {
            errno = ECANCELED;
            return false;
        }
        if (hole < 0 || lseek(to, at, SEEK_SET) < 0 || !copy_range(from, at, end, to))
            return false;
        at = end;
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}
