/**
 * What planning and walking share: a sweep's settings, its tables, their key ranges, and the stored
 * form of those. It uses {@code template}, only reads, and knows nothing of the cluster.
 *
 * <p>Keys are kept as PostgreSQL's own text and only PostgreSQL orders them, so no Java type can
 * round one or disagree with a collation.
 */
@NullMarked
package dev.muster.internal.sweep.key;

import org.jspecify.annotations.NullMarked;
