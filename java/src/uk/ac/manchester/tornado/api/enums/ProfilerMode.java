package uk.ac.manchester.tornado.api.enums;

/** Whether the profiler prints its report after each execution, or only collects it. */
public enum ProfilerMode {
    CONSOLE, SILENT
}
