package uk.ac.manchester.tornado.api.enums;

/** The kinds of back end. The native CPU device reports {@link #JAVA}. */
public enum TornadoVMBackendType {
    OPENCL, METAL, PTX, CUDA, SPIRV, JAVA, VIRTUAL
}
