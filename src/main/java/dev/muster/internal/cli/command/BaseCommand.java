package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What every command has. */
@Command(
    sortOptions = false,
    abbreviateSynopsis = true,
    descriptionHeading = "%n",
    parameterListHeading = "%n",
    optionListHeading = "%nOptions:%n")
abstract class BaseCommand implements Callable<Integer> {
  @Option(names = "--json", order = 900, description = "Print the result as JSON.")
  boolean json;

  /** The main method reads this one itself, before any logger exists. */
  @Option(
      names = {"-v", "--verbose"},
      order = 901,
      description = "Show logs and stack traces.")
  boolean verbose;

  abstract Exit run() throws InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    return run().code();
  }

  /** Prints a result in the form that was asked for, and returns {@code DONE}. */
  final Exit show(JsonNode forScripts, Runnable forPeople) {
    if (json) {
      JsonShapes.print(forScripts);
    } else {
      forPeople.run();
    }
    return Exit.DONE;
  }

  final Exit show(JsonNode forScripts, String forPeople) {
    return show(forScripts, () -> Terminal.print(forPeople));
  }
}
