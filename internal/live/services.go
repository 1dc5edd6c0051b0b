package live

// startServices runs once before the loop starts, and may use everything that the loop may.
func (l *Lab) startServices() error { return nil }

// Environment returns the environment of a program that runs in a node.
func (f Folder) Environment(node string, inherited []string) ([]string, error) {
	return append(inherited, "ROCELAB_LAB="+f.name, "ROCELAB_NODE="+node), nil
}
