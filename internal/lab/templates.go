package lab

import (
	"embed"
	"strings"
	"text/template"
)

//go:embed templates
var templateFiles embed.FS

func render[Data any](name string, data Data) (string, error) {
	parsed, err := template.ParseFS(templateFiles, "templates/"+name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, data)
	return text.String(), err
}
