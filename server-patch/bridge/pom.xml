<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.gridfork</groupId>
    <artifactId>server-patch</artifactId>
    <version>1</version>
  </parent>
  <artifactId>bridge</artifactId>
  <description>Joins an unpatched server for a Python policy. It runs on the agent's jar and the reference broker's libraries.</description>

  <dependencies>
    <dependency>
      <groupId>org.powertac</groupId>
      <artifactId>broker-core</artifactId>
    </dependency>
    <dependency>
      <groupId>org.gridfork</groupId>
      <artifactId>agent</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
