#include "core/cm.h"
#include "jni/shim.h"
#include <stdbool.h>

enum { MAX_PRIVATE_BYTES = 255, RETRY_COUNT = 7 };

/* Copies the whole array in, if it has at most `max` bytes. Returns its length. */
static int read_bytes(JNIEnv *env, jbyteArray array, void *bytes, size_t max)
{
    jsize length = (*env)->GetArrayLength(env, array);
    if ((size_t)length > max)
        return -EINVAL;
    (*env)->GetByteArrayRegion(env, array, 0, length, bytes);
    return length;
}

static bool read_address(JNIEnv *env, jbyteArray array, union vf_address *address)
{
    return read_bytes(env, array, address, sizeof *address) == sizeof *address;
}

static jint return_bytes(JNIEnv *env, int result, jbyteArray array, const void *bytes, size_t count)
{
    if (result < 0)
        return result;
    if ((size_t)(*env)->GetArrayLength(env, array) != count)
        return -EINVAL;
    (*env)->SetByteArrayRegion(env, array, 0, (jsize)count, bytes);
    return result;
}

VF_NATIVE(jlong, NativeCm, createChannel, jint provider)
{
    return vf_channel_create(provider);
}

VF_NATIVE(jint, NativeCm, nextEvent, jlong channel, jbyteArray out)
{
    struct vf_cm_event event;
    return return_bytes(env, vf_channel_next_event(channel, &event), out, &event, sizeof event);
}

VF_NATIVE(jlong, NativeCm, createId, jlong channel, jint port_space)
{
    return vf_id_create(channel, port_space);
}

VF_NATIVE(jint, NativeCm, setOption, jlong id, jint name, jint value)
{
    return vf_id_set_option(id, name, value);
}

VF_NATIVE(jint, NativeCm, bind, jlong id, jbyteArray bytes)
{
    union vf_address address;
    return read_address(env, bytes, &address) ? vf_id_bind(id, &address) : -EINVAL;
}

VF_NATIVE(jint, NativeCm, listen, jlong id, jint backlog)
{
    return vf_id_listen(id, backlog);
}

VF_NATIVE(jint, NativeCm, resolveAddress, jlong id, jbyteArray from, jbyteArray to, jint timeout_ms)
{
    union vf_address source, target;
    if ((from && !read_address(env, from, &source)) || !read_address(env, to, &target))
        return -EINVAL;
    return vf_id_resolve_address(id, from ? &source : NULL, &target, timeout_ms);
}

VF_NATIVE(jint, NativeCm, resolveRoute, jlong id, jint timeout_ms)
{
    return vf_id_resolve_route(id, timeout_ms);
}

VF_NATIVE(jint, NativeCm, establish, jlong id, jboolean accept, jint depth, jint resources,
          jint rnr_retries, jbyteArray private_data)
{
    char bytes[MAX_PRIVATE_BYTES];
    int length = read_bytes(env, private_data, bytes, sizeof bytes);
    if (length < 0)
        return length;
    struct rdma_conn_param param = {.private_data = length ? bytes : NULL,
                                    .private_data_len = (uint8_t)length,
                                    .initiator_depth = (uint8_t)depth,
                                    .responder_resources = (uint8_t)resources,
                                    .retry_count = RETRY_COUNT,
                                    .rnr_retry_count = (uint8_t)rnr_retries};
    return accept ? vf_id_accept(id, &param) : vf_id_connect(id, &param);
}

VF_NATIVE(jint, NativeCm, reject, jlong id, jbyteArray private_data)
{
    char bytes[MAX_PRIVATE_BYTES];
    int length = read_bytes(env, private_data, bytes, sizeof bytes);
    return length < 0 ? length : vf_id_reject(id, bytes, (uint8_t)length);
}

VF_NATIVE(jint, NativeCm, address, jlong id, jboolean remote, jbyteArray out)
{
    union vf_address address;
    return return_bytes(env, vf_id_address(id, remote, &address), out, &address, sizeof address);
}

VF_NATIVE_ON_HANDLE(jint, NativeCm, channelFd, vf_channel_fd)
VF_NATIVE_ON_HANDLE(jint, NativeCm, destroyChannel, vf_channel_destroy)
VF_NATIVE_ON_HANDLE(jint, NativeCm, destroyId, vf_id_destroy)
VF_NATIVE_ON_HANDLE(jint, NativeCm, disconnect, vf_id_disconnect)
VF_NATIVE_ON_HANDLE(jlong, NativeCm, device, vf_id_device)
VF_NATIVE_ON_HANDLE(jint, NativeCm, wire, vf_id_wire)
