package uk.ac.manchester.tornado.api;

/** How devices are tried. Both mean one device for each execution, since no effect may happen twice. */
public enum DRMode {
    SERIAL, PARALLEL
}
