package uk.ac.manchester.tornado.api;

import gyre.internal.Graph;

/** A snapshot of a {@link TaskGraph}. Any number of plans may run it, each with device memory of its own. */
public class ImmutableTaskGraph {
    private final Graph graph;

    ImmutableTaskGraph(Graph graph) {
        this.graph = graph;
    }

    Graph graph() {
        return graph;
    }
}
