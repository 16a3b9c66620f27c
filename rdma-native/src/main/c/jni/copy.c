#include "jni/shim.h"

#include <stdint.h>
#include <string.h>

VF_NATIVE(void, NativeCopy, fromMemory, jlong from, jlong to, jint bytes)
{
    memmove((void *)(uintptr_t)to, (const void *)(uintptr_t)from, (size_t)bytes);
}

VF_NATIVE(void, NativeCopy, fromArray, jbyteArray from, jint index, jlong to, jint bytes)
{
    (*env)->GetByteArrayRegion(env, from, index, bytes, (jbyte *)(uintptr_t)to);
}
