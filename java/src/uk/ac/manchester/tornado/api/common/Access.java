package uk.ac.manchester.tornado.api.common;

/** What a prebuilt kernel does with an argument. */
public enum Access {
    NONE, READ_ONLY, WRITE_ONLY, READ_WRITE
}
