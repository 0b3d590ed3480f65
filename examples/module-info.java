/** Programs that show Gyre at work. Each checks its own result against the JVM's. */
module tornado.examples {
    requires java.desktop;
    requires tornado.api;
}
