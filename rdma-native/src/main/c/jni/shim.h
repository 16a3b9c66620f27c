/* The JNI shim only converts arguments. It makes no upcall and throws nothing of its own. */
#ifndef VF_SHIM_H
#define VF_SHIM_H

#include <errno.h>
#include <jni.h>

#define VF_UNUSED __attribute__((unused))

/* The head of a static native method of a class in io.verbflux.core.internal.jni. */
#define VF_NATIVE(result, class, method, ...)                                                      \
    JNIEXPORT result JNICALL Java_io_verbflux_core_internal_jni_##class##_##method(                \
        JNIEnv *env VF_UNUSED, jclass type VF_UNUSED, ##__VA_ARGS__)

/* A native method whose one argument is a handle. */
#define VF_NATIVE_ON_HANDLE(result, class, method, function)                                       \
    VF_NATIVE(result, class, method, jlong handle)                                                 \
    {                                                                                              \
        return function(handle);                                                                   \
    }

/* Copies `count` values out, if `result` is no error and the array has room. */
static inline jint vf_return_longs(JNIEnv *env, int result, jlongArray array, const void *values,
                                   int count)
{
    if (result < 0)
        return result;
    if ((*env)->GetArrayLength(env, array) < count)
        return -EINVAL;
    (*env)->SetLongArrayRegion(env, array, 0, count, values);
    return result;
}

#endif
