/* The TCP wire: records on a socket, each starting at a multiple of 8 bytes. */
#ifndef EMB_STREAM_H
#define EMB_STREAM_H

#include "embedded/wire/record.h"

#include <stdbool.h>

enum { STREAM_ALIGNMENT = 8 };

struct stream_buffer {
    uint8_t *bytes;
    uint32_t start;
    uint32_t end;
};

struct stream {
    int fd;
    struct stream_buffer in;
    struct stream_buffer out;
    uint64_t in_stamp;
    uint64_t out_stamp;
    /* The last read emptied the socket, so there is no other until the caller clears this. */
    bool was_drained;
    bool has_ended;
    /* The last record did not fit. */
    bool was_full;
};

int emb_stream_init(struct stream *stream, int fd, uint64_t first_stamp);
void emb_stream_free(struct stream *stream);

/* Returns false if there is no room. There is always room for one RECORD_CLOSED. */
bool emb_stream_put(struct stream *stream, struct record *record, const uint8_t *payload);
/* The same in two steps: the caller writes the payload where the claim says, or gives up. */
uint8_t *emb_stream_claim(struct stream *stream, const struct record *record);
void emb_stream_commit(struct stream *stream, struct record *record);
void emb_stream_flush(struct stream *stream);
bool emb_stream_has_record(struct stream *stream);
/* Copies the header that emb_stream_has_record found. Returns the payload, or NULL if it is bad. */
const uint8_t *emb_stream_take(struct stream *stream, struct record *record);
void emb_stream_consume(struct stream *stream, const struct record *record);

static inline bool emb_stream_has_output(const struct stream *stream)
{
    return stream->out.end > stream->out.start;
}

#endif
