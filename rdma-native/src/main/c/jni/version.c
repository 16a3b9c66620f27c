#include "jni/shim.h"

/* This method never changes, so that any jar can tell that it has the wrong library. */
VF_NATIVE(jstring, NativeLibrary, version)
{
    return (*env)->NewStringUTF(env, VF_VERSION);
}
