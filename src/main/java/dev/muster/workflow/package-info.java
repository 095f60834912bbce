/** Jobs made of other jobs. Start at {@link dev.muster.workflow.Workflow}. */
@NullMarked
package dev.muster.workflow;

import org.jspecify.annotations.NullMarked;
