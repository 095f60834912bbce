<configuration>
  <include resource="org/springframework/boot/logging/logback/defaults.xml"/>
  <include resource="org/springframework/boot/logging/logback/console-appender.xml"/>

  <appender name="TASK" class="dev.muster.logback.TaskLogAppender">
    <layout><pattern>%-5level trace %X{traceId} %logger{0}: %msg%n</pattern></layout>
  </appender>

  <root level="INFO">
    <appender-ref ref="CONSOLE"/>
    <appender-ref ref="TASK"/>
  </root>
</configuration>
