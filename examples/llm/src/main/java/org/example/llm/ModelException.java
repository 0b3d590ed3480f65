package org.example.llm;

/** Something that the user can put right. Its message is one line. */
final class ModelException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ModelException(String message) {
        super(message);
    }

    ModelException(String what, Exception cause) {
        super(what + ": " + cause.getClass().getSimpleName() + ": "
                + String.valueOf(cause.getMessage()).lines().findFirst().orElse(""), cause);
    }
}
