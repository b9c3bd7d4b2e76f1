package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// pictureFormat is the value of -o where the result can be a picture too.
type pictureFormat format

const formatSVG pictureFormat = "svg"

// drawable is a result that has a picture.
type drawable interface {
	printable
	SVG() ([]byte, error)
}

func (f *pictureFormat) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "The output's format: text, svg or json")
}

func (f *pictureFormat) String() string { return string(*f) }
func (f *pictureFormat) Type() string   { return "format" }

func (f *pictureFormat) Set(value string) error {
	if pictureFormat(value) != formatSVG && new(format).Set(value) != nil {
		return errors.New("must be text, svg or json")
	}
	*f = pictureFormat(value)
	return nil
}

func (f *pictureFormat) print(out io.Writer, view drawable) error {
	if *f != formatSVG {
		return (*format)(f).print(out, view)
	}
	picture, err := view.SVG()
	if err == nil {
		_, err = out.Write(picture)
	}
	return err
}
