/** A program that uses Gyre. It need not open or export anything. */
module org.example {
    requires tornado.api;
}
