<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Test kernels use odd constructs on purpose, so these rules are about layout and names, not about control flow. -->
<module name="Checker">
  <property name="charset" value="UTF-8"/>
  <property name="haltOnException" value="false"/>
  <module name="BeforeExecutionExclusionFileFilter">
    <!-- Checkstyle's parser knows neither modules nor the patterns of Java 21. -->
    <property name="fileNamePattern" value="(module-info|PatternsTest)\.java$"/>
  </module>
  <!-- Debian's Checkstyle cannot parse sealed types or pattern switches. Such tests get the rules for lines alone. -->
  <module name="SuppressionSingleFilter">
    <property name="files" value="tests/java22/"/>
    <property name="message" value="occurred while parsing"/>
  </module>
  <module name="FileTabCharacter"/>
  <module name="NewlineAtEndOfFile"/>
  <module name="FileLength">
    <property name="max" value="1000"/>
  </module>
  <module name="LineLength">
    <property name="max" value="120"/>
  </module>
  <module name="RegexpSingleline">
    <property name="format" value="\s+$"/>
    <property name="message" value="Trailing white space."/>
  </module>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="RedundantImport"/>
    <module name="UnusedImports"/>
    <module name="OuterTypeFilename"/>
    <module name="PackageName"/>
    <module name="TypeName"/>
    <module name="ArrayTypeStyle"/>
    <module name="ModifierOrder"/>
    <module name="UpperEll"/>
    <module name="EmptyStatement"/>
    <module name="EmptyCatchBlock"/>
    <module name="EqualsHashCode"/>
    <module name="StringLiteralEquality"/>
    <module name="NoFinalizer"/>
    <module name="OneStatementPerLine"/>
    <module name="GenericWhitespace"/>
    <module name="MethodParamPad"/>
    <module name="ParenPad"/>
    <module name="WhitespaceAfter"/>
    <module name="MethodLength">
      <property name="max" value="120"/>
    </module>
    <module name="TodoComment">
      <property name="format" value="TO[D]O|FIX[M]E"/>
    </module>
  </module>
</module>
