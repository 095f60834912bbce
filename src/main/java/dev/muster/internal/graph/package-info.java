/** The shape of a workflow: its steps and their needs, by name. It knows no job and no database. */
@NullMarked
package dev.muster.internal.graph;

import org.jspecify.annotations.NullMarked;
