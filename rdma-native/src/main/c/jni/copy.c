#include "embedded/wire/bulk.h"
#include "embedded/wire/record.h"
#include "jni/shim.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

/* An array is streamed through this much of the stack, so that the collector never has to wait. */
enum { STAGED_BYTES = 8192 };

/* Only whole lines go past the cache. */
static void stream(uint8_t *to, const uint8_t *from, uint32_t bytes)
{
    uint32_t head = MIN(bytes, -(uintptr_t)to % LINE_BYTES);
    uint32_t tail = head + (bytes - head) / LINE_BYTES * LINE_BYTES;
    memcpy(to, from, head);
    emb_bulk_stream(to + head, from + head, tail - head);
    memcpy(to + tail, from + tail, bytes - tail);
}

VF_NATIVE(void, NativeCopy, fromMemory, jlong from, jlong to, jint bytes, jboolean outgrows_cache)
{
    struct bulk bulk = {.bytes = (uint32_t)bytes, .outgrows_cache = outgrows_cache};
    emb_bulk_begin(&bulk);
    if (bulk.is_streamed)
        stream((uint8_t *)(uintptr_t)to, (const uint8_t *)(uintptr_t)from, bulk.bytes);
    else
        memmove((void *)(uintptr_t)to, (const void *)(uintptr_t)from, bulk.bytes);
    emb_bulk_end(&bulk);
}

VF_NATIVE(void, NativeCopy, fromArray, jbyteArray from, jint index, jlong to, jint bytes,
          jboolean outgrows_cache)
{
    struct bulk bulk = {.bytes = (uint32_t)bytes, .outgrows_cache = outgrows_cache};
    emb_bulk_begin(&bulk);
    if (!bulk.is_streamed)
        (*env)->GetByteArrayRegion(env, from, index, bytes, (jbyte *)(uintptr_t)to);
    for (jint done = 0, piece; bulk.is_streamed && done < bytes; done += piece) {
        jbyte staged[STAGED_BYTES];
        piece = MIN(STAGED_BYTES, bytes - done);
        (*env)->GetByteArrayRegion(env, from, index + done, piece, staged);
        if ((*env)->ExceptionCheck(env))
            break;
        stream((uint8_t *)(uintptr_t)to + done, (const uint8_t *)staged, (uint32_t)piece);
    }
    emb_bulk_end(&bulk);
}
