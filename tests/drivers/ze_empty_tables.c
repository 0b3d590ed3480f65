// The tables of the Level Zero test driver that hold nothing. The loader passes them in zeroed.

#define EMPTY(name)                                                                                                    \
    __attribute__((visibility("default"))) int name##ProcAddrTable(void);                                              \
    int name##ProcAddrTable(void) {                                                                                    \
        return 0;                                                                                                      \
    }

// clang-format off
EMPTY(zeGetDeviceExp) EMPTY(zeGetCommandQueue) EMPTY(zeGetImage) EMPTY(zeGetImageExp) EMPTY(zeGetFence)
EMPTY(zeGetEventExp) EMPTY(zeGetKernelExp) EMPTY(zeGetSampler) EMPTY(zeGetPhysicalMem) EMPTY(zeGetVirtualMem)
EMPTY(zeGetFabricVertexExp) EMPTY(zeGetFabricEdgeExp) EMPTY(zesGetDriver) EMPTY(zesGetDevice) EMPTY(zesGetScheduler)
EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetFrequency) EMPTY(zesGetEngine) EMPTY(zesGetStandby)
EMPTY(zesGetFirmware) EMPTY(zesGetMemory) EMPTY(zesGetFabricPort) EMPTY(zesGetTemperature) EMPTY(zesGetPsu)
EMPTY(zesGetFan) EMPTY(zesGetLed) EMPTY(zesGetRas) EMPTY(zesGetDiagnostics) EMPTY(zetGetDevice) EMPTY(zetGetContext)
EMPTY(zetGetCommandList) EMPTY(zetGetModule) EMPTY(zetGetKernel) EMPTY(zetGetMetricGroup) EMPTY(zetGetMetricGroupExp)
EMPTY(zetGetMetric) EMPTY(zetGetMetricStreamer) EMPTY(zetGetMetricQueryPool) EMPTY(zetGetMetricQuery)
EMPTY(zetGetTracerExp) EMPTY(zetGetDebug)
