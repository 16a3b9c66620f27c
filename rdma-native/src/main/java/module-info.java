/** The native library of verbflux and its JNI methods. Nothing here is for users. */
module io.verbflux.jni {
    requires static transitive org.jspecify;
    requires org.agrona;

    exports io.verbflux.core.internal.jni to
            io.verbflux.core;
}
