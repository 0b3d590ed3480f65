package uk.ac.manchester.tornado.api.enums;

import java.util.Locale;

/** The tile sizes of a tensor core's multiply-accumulate: M x K times K x N. */
public enum MMAShape {
    M16N8K16, M16N8K32;

    /** Returns the shape as PTX spells it. */
    public String getPtxName() {
        return name().toLowerCase(Locale.ROOT);
    }
}
