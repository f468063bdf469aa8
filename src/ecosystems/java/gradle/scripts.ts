/** Setup's init script. Its task downloads every configuration of every project, and runs none of them. */
export const FETCH_SCRIPT = `gradle.startParameter.projectProperties += ['org.gradle.configuration-cache': 'false']

// Gradle files each download under its repository's address, so offline builds must know the mirrors.
def note = { repositories ->
  repositories.withType(MavenArtifactRepository).each { repository ->
    def url = repository.url.toString()
    if (url ==~ 'https?://[^@?]*') new File(gradle.gradleUserHomeDir, 'mirrors/' + url.md5()).text = url
  }
}
gradle.settingsEvaluated { settings ->
  note(settings.pluginManagement.repositories)
  if (settings.hasProperty('dependencyResolutionManagement')) note(settings.dependencyResolutionManagement.repositories)
}

gradle.projectsEvaluated {
  gradle.rootProject.allprojects { project ->
    note(project.repositories)
    note(project.buildscript.repositories)
    project.tasks.register('intrayFetch') { task ->
      if (task.respondsTo('notCompatibleWithConfigurationCache')) task.notCompatibleWithConfigurationCache('It resolves')
      task.doLast {
        project.configurations.findAll { it.canBeResolved }.each { configuration ->
          def isNeeded = configuration.name ==~ '(testC|c)ompileClasspath|(testR|r)untimeClasspath'
          try {
            configuration.incoming.artifactView { view ->
              view.lenient = !isNeeded
              view.componentFilter { it instanceof org.gradle.api.artifacts.component.ModuleComponentIdentifier }
            }.files.files
          } catch (Exception error) {
            if (isNeeded) throw error
          }
        }
      }
    }
  }
}
`;

/** The init script of every other command. `mirrors` are plain addresses, with no quote in them. */
export function offlineScript(mirrors: readonly string[]): string {
  return `gradle.startParameter.offline = true

def mirror = { repositories ->
  if (!repositories.isEmpty()) [${mirrors.map((url) => `'${url}'`).join(', ')}].each { address ->
    repositories.maven { repository ->
      repository.url = address
      repository.allowInsecureProtocol = true
    }
  }
}
gradle.beforeSettings { settings ->
  ${mirrors.length > 0 ? 'settings.pluginManagement.repositories.gradlePluginPortal()' : ''}
  mirror(settings.pluginManagement.repositories)
}
gradle.settingsEvaluated { settings ->
  if (settings.hasProperty('dependencyResolutionManagement')) mirror(settings.dependencyResolutionManagement.repositories)
}

gradle.allprojects { project ->
  project.afterEvaluate { mirror(project.repositories) }
  project.tasks.withType(Test).configureEach { task ->
    // An earlier result must not stand in for a run.
    task.outputs.upToDateWhen { false }
    task.outputs.cacheIf { false }
    task.testLogging.exceptionFormat = 'full'
  }
}
`;
}
