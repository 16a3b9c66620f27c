#include "core/poll.h"
#include "jni/shim.h"

VF_NATIVE(jlong, NativeLoop, create, jobject area)
{
    return vf_loop_create((*env)->GetDirectBufferAddress(env, area),
                          (size_t)(*env)->GetDirectBufferCapacity(env, area));
}

VF_NATIVE(jint, NativeLoop, watch, jlong loop, jlong cq)
{
    return vf_loop_watch(loop, cq);
}

VF_NATIVE(jint, NativeLoop, unwatch, jlong loop, jlong cq)
{
    return vf_loop_unwatch(loop, cq);
}

VF_NATIVE(jint, NativeLoop, post, jlong loop, jint receives, jint sends)
{
    return vf_loop_post(loop, receives, sends);
}

VF_NATIVE(jint, NativeLoop, turn, jlong loop, jint receives, jint sends, jint spins,
          jint timeout_ms)
{
    return vf_loop_turn(loop, receives, sends, spins, timeout_ms);
}

VF_NATIVE_ON_HANDLE(jint, NativeLoop, wake, vf_loop_wake)
VF_NATIVE_ON_HANDLE(jint, NativeLoop, destroy, vf_loop_destroy)
