#include "measure/wire.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

static const char MAGIC[4] = {'T', 'T', 'w', 'k'};

enum { MAX_FRAME_BYTES = 1 << 29, LONGEST_POLL_MILLISECONDS = 60000, QUOTED_BYTES = 60 };

/* Every supported machine is little-endian, so numbers travel as they lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire is little-endian");

struct header {
    char magic[sizeof MAGIC];
    uint32_t length;
};

static enum wire_status await(const struct wire *wire, int descriptor, short events)
{
    for (;;) {
        double left = wire->deadline > 0 ? fmax(wire->deadline - clock_seconds(), 0) : INFINITY;
        struct pollfd polled[] = {{.fd = descriptor, .events = events}, {.fd = wire->watched, .events = POLLRDHUP}};
        if (poll(polled, 2, (int)fmin(ceil(left * 1000), LONGEST_POLL_MILLISECONDS)) < 0 && errno != EINTR)
            return WIRE_CLOSED;
        if (polled[1].revents)
            return WIRE_ABANDONED;
        if (polled[0].revents)
            return WIRE_OK;
        if (left == 0)
            return WIRE_LATE;
    }
}

static enum wire_status write_all(const struct wire *wire, const char *bytes, size_t length)
{
    while (length > 0) {
        enum wire_status status = await(wire, wire->output, POLLOUT);
        if (status != WIRE_OK)
            return status;
        /* The tuner's end is always a socket, so it meets no SIGPIPE. */
        ssize_t written = send(wire->output, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (written < 0 && errno == ENOTSOCK)
            written = write(wire->output, bytes, length);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return WIRE_CLOSED;
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        }
    }
    return WIRE_OK;
}

/* Reads until `*filled`, which counts what has come, reaches `length`. */
static enum wire_status read_all(const struct wire *wire, char *bytes, size_t length, size_t *filled)
{
    while (*filled < length) {
        enum wire_status status = await(wire, wire->input, POLLIN);
        if (status != WIRE_OK)
            return status;
        ssize_t count = read(wire->input, bytes + *filled, length - *filled);
        if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
            return WIRE_CLOSED;
        if (count > 0)
            *filled += (size_t)count;
    }
    return WIRE_OK;
}

enum wire_status wire_send(const struct wire *wire, const struct text *frame)
{
    /* In one write, so that the reader wakes once. */
    struct text whole = {.arena = frame->arena};
    text_append(&whole, MAGIC, sizeof MAGIC);
    text_append(&whole, &(uint32_t){(uint32_t)frame->length}, sizeof(uint32_t));
    text_append(&whole, text_string(frame), frame->length);
    return write_all(wire, whole.bytes, whole.length);
}

/* Quotes what came in place of a header, with whatever else is already there, since it is often a line of text. */
static enum wire_status refuse_header(const struct wire *wire, const struct header *header, size_t filled,
                                      struct error *error)
{
    char quoted[QUOTED_BYTES + 1] = "";
    memcpy(quoted, header, filled);
    struct wire impatient = *wire;
    impatient.deadline = clock_seconds();
    read_all(&impatient, quoted, QUOTED_BYTES, &filled);
    for (size_t i = 0; i < filled; i++)
        if (!isprint((unsigned char)quoted[i]))
            quoted[i] = quoted[i] == '\n' || quoted[i] == '\r' ? '\0' : '?';
    error_format(error, ERROR_FAILED, "\"%s\" is not a message of the workers' protocol", quoted);
    return WIRE_GARBLED;
}

enum wire_status wire_receive(const struct wire *wire, struct text *frame, struct error *error)
{
    struct header header = {0};
    size_t filled = 0;
    enum wire_status status = read_all(wire, (char *)&header, sizeof header, &filled);
    if (memcmp(header.magic, MAGIC, filled < sizeof MAGIC ? filled : sizeof MAGIC) != 0
        || header.length > MAX_FRAME_BYTES)
        return refuse_header(wire, &header, filled, error);
    if (status != WIRE_OK)
        return status;
    frame->capacity = (size_t)header.length + 1;
    frame->bytes = arena_alloc(frame->arena, frame->capacity, 1);
    return read_all(wire, frame->bytes, header.length, &frame->length);
}

bool wire_hung_up(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLRDHUP}, 1, milliseconds) > 0;
}
