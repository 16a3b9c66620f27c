#include "core/handles.h"
#include "jni/shim.h"
#include "system_devices.h"

/* The class loader was collected, so no Java code can call again, and the library is unmapped next.
 */
JNIEXPORT void JNICALL JNI_OnUnload(JavaVM *machine VF_UNUSED, void *reserved VF_UNUSED)
{
    /* A runtime that died without closing must not leave the device's thread in unmapped code. */
    while (vf_embedded_release() > 0)
        continue;
    vf_system_forget_devices();
    vf_handles_free();
}
